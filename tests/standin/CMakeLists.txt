# Stand-ins for the makers' driver libraries. Each is built into a folder of its own, to be put on
# LD_LIBRARY_PATH, so that tests run the real loader and the real binaries.
file(GLOB sources CONFIGURE_DEPENDS nvidia/*.cpp)
add_library(nvml_standin SHARED ${sources})
target_link_libraries(nvml_standin PRIVATE nvml_header nlohmann_json::nlohmann_json)
set_target_properties(nvml_standin PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin/nvidia)
# Any program may load it, whichever C++ library and sanitizers that program has.
target_compile_options(nvml_standin PRIVATE -O1 -fno-sanitize=all)
set_source_files_properties(nvidia/description.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_options(nvml_standin PRIVATE -fno-sanitize=all -static-libstdc++
                    LINKER:--exclude-libs,ALL)
add_dependencies(gputally nvml_standin)

# For LD_PRELOAD: a disk that fills up, a kill in the midst of a write, or a network file system.
add_library(disk_standin SHARED disk_faults/faults.cpp)
target_link_libraries(disk_standin PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(disk_standin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)
target_compile_options(disk_standin PRIVATE -O1 -fno-sanitize=all)
target_link_options(disk_standin PRIVATE -fno-sanitize=all)
add_dependencies(gputally disk_standin)

file(GLOB amd_list CONFIGURE_DEPENDS amd/CMakeLists.txt)
if(amd_list)
  add_subdirectory(amd)
endif()
