# Builds the native modules, and lays out an importable package in the build folder's python/.
set(Python_FIND_VIRTUALENV STANDARD)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
# nanobind comes from environment.yml, whichever Python the module is for.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib/python3.*/site-packages/nanobind/cmake
     OUTPUT_VARIABLE nanobind_patterns)
file(GLOB nanobind_folders ${nanobind_patterns})
list(FILTER nanobind_folders EXCLUDE REGEX "/python3\\.1/") # A link that conda adds.
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folders})

block()
  set(package ${PROJECT_BINARY_DIR}/python/gputally)
  function(gputally_module name folder)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
    # A domain of its own keeps a module apart from others built with nanobind, such as JAX's.
    nanobind_add_module(${name} NB_DOMAIN gputally NB_SUPPRESS_WARNINGS ${sources})
    target_link_libraries(${name} PRIVATE ${ARGN})
    target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  endfunction()
  gputally_module(_core src/bindings control_pipeline control_power)
  # What needs SQLite or a solver is apart, so that measuring loads neither.
  gputally_module(_tuning src/bindings/tuning control_batch tune_pipeline)
  gputally_module(_analysis src/bindings/analysis analysis_rows app_predict app_profile
                  formats_arrow report_flags)
  target_compile_options(nanobind-static PRIVATE -w)
  # nanobind optimises for size, but a window's edges go through these.
  set_source_files_properties(src/bindings/meter.cpp src/bindings/python_meter.cpp
                              PROPERTIES COMPILE_OPTIONS -O2)

  # Debian's pyconfig.h includes another from the system's folder, which our compiler does not search.
  if(Python_INCLUDE_DIRS MATCHES "^/usr/include/")
    target_compile_options(nanobind-static PUBLIC -idirafter/usr/include)
  endif()

  # Links, so that a change to the Python needs no build.
  file(GLOB old_links ${package}/*)
  foreach(link IN LISTS old_links)
    if(IS_SYMLINK ${link} AND NOT EXISTS ${link})
      file(REMOVE ${link})
    endif()
  endforeach()
  file(MAKE_DIRECTORY ${package})
  set(source ${PROJECT_SOURCE_DIR}/python/gputally)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${source} ${source}/*)
  list(REMOVE_ITEM entries __pycache__)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${source}/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
endblock()
