file(GLOB sources CONFIGURE_DEPENDS *.cpp cmake/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE library Threads::Threads)
  target_compile_options(example_${name} PRIVATE -O0)
  # The library starts its guards from the command.
  add_dependencies(example_${name} gputally)
endforeach()
