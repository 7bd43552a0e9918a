# docs/fuzzing.md describes these. The linter reads them all, but only the sanitizers' builds need them.
file(GLOB sources CONFIGURE_DEPENDS harness.cpp *_readers.cpp)
add_library(fuzz_harness OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_harness PUBLIC app_import app_predict app_query app_record app_run
                      app_tune_power control_pipeline formats_arrow launch_slurm service_daemon service_metrics
                      service_tuning SQLite3::SQLite3 zstd::libzstd_shared)
target_compile_options(fuzz_harness PRIVATE -O0)

add_executable(fuzz_replay EXCLUDE_FROM_ALL replay.cpp)
target_link_libraries(fuzz_replay PRIVATE fuzz_harness)

add_executable(fuzz EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzz PRIVATE fuzz_harness)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

if(CMAKE_CXX_FLAGS_SANITIZE MATCHES "address")
  set_target_properties(fuzz_replay PROPERTIES EXCLUDE_FROM_ALL OFF)
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS corpus.tar.xz)
  file(REMOVE_RECURSE ${corpus})
  file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/corpus.tar.xz DESTINATION ${corpus})
  file(GLOB folders ${corpus}/* ${CMAKE_CURRENT_SOURCE_DIR}/mended)
  foreach(folder IN LISTS folders)
    cmake_path(GET folder FILENAME name)
    add_test(NAME fuzz_${name} COMMAND fuzz_replay ${folder})
  endforeach()
endif()
