cmake_minimum_required(VERSION 3.25)
project(tomnn VERSION 1.13.0 LANGUAGES CXX
        DESCRIPTION "Experiments on how neural networks generalise")

option(TOMNN_WERROR "Treat warnings as errors" OFF)
option(TOMNN_TESTS "Define the tests (the target tests)" ON)
option(TOMNN_BUNDLE "Install LibTorch and the other libraries beside tomnn" OFF)
option(TOMNN_FUZZ "Build only the fuzz targets; needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra $<$<BOOL:${TOMNN_WERROR}>:-Werror> -fno-semantic-interposition
                    "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")

# The build folder has the layout of an installation, so the program finds its parts in one way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tomnn")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS program_options)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_path(TOMLPLUSPLUS_INCLUDE toml++/toml.h REQUIRED)
find_path(XXHASH_INCLUDE xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
add_library(xxhash INTERFACE IMPORTED)
target_include_directories(xxhash INTERFACE "${XXHASH_INCLUDE}")
target_link_libraries(xxhash INTERFACE "${XXHASH_LIBRARY}")

if(TOMNN_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

include(cmake/libtorch.cmake)
include(cmake/drawing.cmake)
find_package(Eigen3 CONFIG REQUIRED)
find_package(OpenMP REQUIRED)

include(share/cmake/tomnnPlugin.cmake)
add_subdirectory(framework)
add_subdirectory(plugins)
add_subdirectory(bench)
add_subdirectory(share)

if(TOMNN_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
