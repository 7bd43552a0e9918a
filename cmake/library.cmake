# libgputally.so: what include/gputally declares, for programs outside this project.
block()
  # Nothing here calls most of the public interface, so the linker would leave it in the archives.
  set(layers client control_batch control_gpu control_pipeline control_power device meter model
      tune_batch tune_pipeline tune_power)
  list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/bindings/cpp/*.cpp)
  add_library(library SHARED ${sources} ${objects})
  target_link_libraries(library PRIVATE ${layers} report_flags)
  target_include_directories(library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:include>)
  target_compile_features(library PUBLIC cxx_std_20)
  target_link_options(library PRIVATE LINKER:--as-needed LINKER:--no-undefined LINKER:-Bsymbolic-functions
                      LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/library.map)
  # A linker with a sysroot, as conda's has, does not follow a library's run path by itself.
  target_link_options(library INTERFACE
                      $<BUILD_INTERFACE:LINKER:-rpath-link=${CMAKE_PREFIX_PATH}/lib>
                      $<INSTALL_INTERFACE:LINKER:-rpath-link=$<INSTALL_PREFIX>/lib/gputally/lib>)
  set_target_properties(library PROPERTIES OUTPUT_NAME gputally EXPORT_NAME gputally
                                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  # No sanitized test needs it, and clang leaves the sanitizers' functions out of a shared library.
  set_target_properties(library PROPERTIES EXCLUDE_FROM_ALL $<CONFIG:Sanitize>)
endblock()
