# What goes into the wheel, besides python/gputally, and into the tarball. docs/install.md lists it.
set(scripts ${PROJECT_SOURCE_DIR}/scripts)
# While installing, not before: `cmake --install --prefix` and DESTDIR decide where things are.
function(gputally_run_on_install command)
  install(CODE "set(staged \"\$ENV{DESTDIR}$<INSTALL_PREFIX>\")
                execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)")
endfunction()

# Gives BINARIES the libraries that they need, in DESTINATION. RELATIVE is the way there from their
# own folder, once installed.
function(gputally_bundle destination relative binaries)
  gputally_run_on_install("\"${ENVIRONMENT_PYTHON}\" \"${scripts}/bundle.py\" \"${destination}\" \"${relative}\" ${binaries}")
endfunction()

if(SKBUILD)
  # The modules and the programs each get their own libraries, since the way from one to the other
  # differs between installers. The command is the program itself: a launcher in Python would change
  # the signals and the environment that `gputally run` hands on to a job.
  set(package ${SKBUILD_PLATLIB_DIR}/gputally)
  install(TARGETS _analysis _core _tuning DESTINATION ${package})
  set(modules "")
  foreach(module _analysis _core _tuning)
    string(APPEND modules " \"${package}/$<TARGET_FILE_NAME:${module}>\"")
  endforeach()
  gputally_bundle(${package}/.libs .libs "${modules}")

  set(root ${SKBUILD_DATA_DIR})
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(library "")
  set(notices ${SKBUILD_METADATA_DIR}/licenses)
else()
  set(root "\${staged}")
  set(programs ${root}/bin)
  set(library "\"${root}/lib/$<TARGET_FILE_NAME:library>\"")
  set(notices ${root}/share/doc/gputally)

  install(TARGETS library EXPORT gputally DESTINATION lib)
  install(DIRECTORY include/gputally DESTINATION include)
  install(EXPORT gputally NAMESPACE gputally:: FILE gputallyConfig.cmake DESTINATION lib/cmake/gputally)
  include(CMakePackageConfigHelpers)
  # A program written against one release works with every later one.
  write_basic_package_version_file(gputallyConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${PROJECT_BINARY_DIR}/gputallyConfigVersion.cmake DESTINATION lib/cmake/gputally)

  install(FILES deploy/modulefile DESTINATION share/modulefiles/gputally RENAME ${PROJECT_VERSION})
  install(DIRECTORY deploy/grafana deploy/slurm deploy/systemd DESTINATION share/gputally
          USE_SOURCE_PERMISSIONS)
  install(FILES LICENSE README.md DESTINATION share/doc/gputally)
  install(DIRECTORY docs DESTINATION share/doc/gputally)
endif()

install(TARGETS gputally gputallyd DESTINATION $<IF:$<BOOL:${SKBUILD}>,${SKBUILD_SCRIPTS_DIR},bin>)
gputally_bundle(${root}/lib/gputally ../lib/gputally
                "\"${programs}/gputally\" \"${programs}/gputallyd\" ${library}")
gputally_run_on_install("\"${scripts}/write_help.sh\" \"$<TARGET_FILE_DIR:gputally>\" \"${root}/share\"")
gputally_run_on_install("\"${ENVIRONMENT_PYTHON}\" \"${scripts}/notices.py\" \"${root}/lib/gputally/lib\" \"${notices}/THIRD-PARTY-NOTICES.txt\"")
