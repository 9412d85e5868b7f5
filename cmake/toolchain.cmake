# The pinned compiler and libraries, with which ./dev and pip build. Plain CMake does not read this.
# CMake reads a toolchain file again for each test of the compiler, and only the environment reaches those.
if(NOT DEFINED ENV{TOMNN_TOOLCHAIN})
  execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/../tools/toolchain.py"
    OUTPUT_VARIABLE toolchain OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(ENV{TOMNN_TOOLCHAIN} "${toolchain}")
endif()
set(CMAKE_CXX_COMPILER "$ENV{TOMNN_TOOLCHAIN}/bin/x86_64-conda-linux-gnu-g++" CACHE FILEPATH "" FORCE)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
set(CMAKE_LINKER_TYPE MOLD)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-B$ENV{TOMNN_TOOLCHAIN}/bin") # where the compiler finds mold
set(CMAKE_SHARED_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
list(PREPEND CMAKE_PREFIX_PATH "$ENV{TOMNN_TOOLCHAIN}")
