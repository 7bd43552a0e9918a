# A toolchain file: the environment's clang, on the C and C++ libraries of the environment's GCC.
cmake_path(SET programs NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/env/bin)
file(GLOB gcc ${programs}/*-conda-linux-gnu-g++)

function(gputally_ask_gcc variable option)
  execute_process(COMMAND ${gcc} ${option} OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

gputally_ask_gcc(CMAKE_CXX_COMPILER_TARGET -dumpmachine)
gputally_ask_gcc(sysroot -print-sysroot)
gputally_ask_gcc(libgcc -print-libgcc-file-name)
cmake_path(GET libgcc PARENT_PATH gcc_folder)

file(GLOB CMAKE_CXX_COMPILER ${programs}/clang++-[0-9]*)
set(CMAKE_CXX_FLAGS_INIT "--sysroot=${sysroot} --gcc-install-dir=${gcc_folder} -w")
