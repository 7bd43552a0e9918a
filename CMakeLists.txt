cmake_minimum_required(VERSION 3.28)
project(gputally VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Designated initialisers leave out the fields whose defaults are wanted.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)

# In position-independent code, GCC otherwise inlines no function that has external linkage.
add_compile_options(-fno-semantic-interposition)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

add_subdirectory(src)

option(GPUTALLY_PYTHON "Build the Python package" ON)
if(GPUTALLY_PYTHON)
  include(cmake/python.cmake)
endif()
if(NOT SKBUILD)
  include(cmake/library.cmake)
endif()
include(cmake/install.cmake)

option(GPUTALLY_TESTS "Build the unit tests" ON)
if(GPUTALLY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

include(cmake/unity.cmake)
