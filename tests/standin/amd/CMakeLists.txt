# One stand-in for each ABI of AMD SMI, each in a folder that can be given as ROCM_PATH.
foreach(abi 24 25 26)
  set(target amd_standin_${abi})
  add_library(${target} SHARED amd_smi.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE STANDIN_ABI=${abi})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME amd_smi SOVERSION ${abi}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin/amd/${abi}/lib)
  # Any program may load it, whichever C++ library and sanitizers that program has.
  target_compile_options(${target} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all -static-libstdc++
                      LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)
  add_dependencies(gputally ${target})
endforeach()
