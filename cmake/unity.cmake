# Compiles each target's sources in the batches that scripts/join_sources.py finds safe.
option(GPUTALLY_JOIN "Compile sources in batches, which is several times as fast from cold" ON)

function(gputally_join_sources directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    # Generated and installed sources are under build/.
    list(FILTER sources EXCLUDE REGEX "/build/(env|races|release|sanitize|wheel-[^/]*)/|^[^/]")
    list(LENGTH sources count)
    if(count LESS 2)
      continue()
    endif()
    execute_process(COMMAND ${ENVIRONMENT_PYTHON} -IS ${PROJECT_SOURCE_DIR}/scripts/join_sources.py ${sources}
                    OUTPUT_VARIABLE lines OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE "\n" ";" lines "${lines}")
    foreach(line IN LISTS lines)
      string(REGEX MATCH "^([^=]+)=(.+)$" line "${line}")
      set_source_files_properties(${CMAKE_MATCH_2} DIRECTORY ${directory}
                                  PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    endforeach()
    # With relative paths in the batches, ccache hits from another clone.
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                               UNITY_BUILD_RELOCATABLE ON)
  endforeach()
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    gputally_join_sources(${subdirectory})
  endforeach()
endfunction()

if(GPUTALLY_JOIN)
  gputally_join_sources(${PROJECT_SOURCE_DIR})
endif()
