# Every library comes from environment.yml.
find_package(Threads REQUIRED)
foreach(package CLI11 Eigen3 FastFloat fmt hwy jwt-cpp nlohmann_json simdjson tomlplusplus
                zlib-ng zstd)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
find_package(SQLite3 REQUIRED)
find_package(httplib CONFIG REQUIRED COMPONENTS OpenSSL)

# For the build's own scripts, whichever Python the package is for.
find_program(ENVIRONMENT_PYTHON python3 REQUIRED)

# utf8proc ships no CMake package.
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

# gputally_header(TARGET HEADER [FOLDERS...]), for a library that ships no CMake package.
function(gputally_header target header)
  find_path(${target}_folder ${header} PATH_SUFFIXES ${ARGN} REQUIRED)
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_folder})
endfunction()

set(cuda_folders targets/x86_64-linux/include targets/sbsa-linux/include)
gputally_header(boost_headers boost/beast.hpp)
gputally_header(nvtx_header nvtx3/nvToolsExt.h ${cuda_folders})
# The libraries of these are loaded at run time.
gputally_header(nvml_header nvml.h ${cuda_folders})
gputally_header(xgboost_header xgboost/c_api.h)

# CLI11's own functions, compiled once rather than in each source that includes it.
get_target_property(cli11_folder CLI11::CLI11 INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB cli11_parts ${cli11_folder}/CLI/impl/*_inl.hpp)
list(TRANSFORM cli11_parts REPLACE ".*/(CLI/impl/.*)" "#include <\\1>\n")
string(JOIN "" cli11_source ${cli11_parts})
file(CONFIGURE OUTPUT cli11.cpp CONTENT "${cli11_source}")
add_library(cli11 STATIC ${PROJECT_BINARY_DIR}/cli11.cpp)
target_link_libraries(cli11 PUBLIC CLI11::CLI11)
target_compile_definitions(cli11 PUBLIC CLI11_COMPILE)
target_compile_options(cli11 PRIVATE $<$<CONFIG:Release>:-O1>)
