# Defines the target `torch`, with TORCH_INCLUDE_DIRS, TORCH_LIBRARY_DIR and TORCH_RELEASE ("2.11").
#
# TorchConfig.cmake only marks the place. Read, it would demand a CUDA toolkit, though tomnn includes
# no CUDA header and opens LibTorch's CUDA library when it runs.
set(hints ${Torch_DIR} ${Torch_ROOT})
set(search NAMES TorchConfig.cmake PATH_SUFFIXES Torch cmake/Torch share/cmake/Torch)
set(python python3)
if(Python_EXECUTABLE) # as pip and ./dev give it
  set(python "${Python_EXECUTABLE}")
else()
  find_path(torch_marker ${search} PATHS ${hints} ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
    NO_DEFAULT_PATH NO_CACHE)
endif()
if(NOT torch_marker)
  execute_process(
    COMMAND "${python}" -c "import importlib.util as u; print(*u.find_spec('torch').submodule_search_locations)"
    OUTPUT_VARIABLE in_python OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_path(torch_marker ${search} PATHS ${in_python} ${CMAKE_SYSTEM_PREFIX_PATH} NO_DEFAULT_PATH NO_CACHE)
endif()
if(NOT torch_marker)
  message(FATAL_ERROR "Found no LibTorch: ${python} has no torch, and CMAKE_PREFIX_PATH names none. "
    "Run 'pip install torch', or add its folder to CMAKE_PREFIX_PATH.")
endif()
set(Torch_DIR "${torch_marker}" CACHE PATH "The folder of TorchConfig.cmake")
get_filename_component(torch_root "${torch_marker}/../../.." ABSOLUTE)

set(TORCH_LIBRARY_DIR "${torch_root}/lib")
set(TORCH_HEADER_DIR "${torch_root}/include")
set(TORCH_INCLUDE_DIRS "${TORCH_HEADER_DIR}" "${TORCH_HEADER_DIR}/torch/csrc/api/include")
include("${torch_marker}/TorchConfigVersion.cmake")
string(REGEX MATCH "^[0-9]+\\.[0-9]+" TORCH_RELEASE "${PACKAGE_VERSION}")
if(TORCH_RELEASE VERSION_LESS 2.10)
  message(FATAL_ERROR "${torch_root} is LibTorch ${PACKAGE_VERSION}; tomnn needs 2.10 or newer.")
endif()

# pip's PyTorch brings a copy of fmt, which must not hide the one that tomnn links.
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
if(NOT fmt_headers STREQUAL TORCH_HEADER_DIR)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/own_fmt")
  file(CREATE_LINK "${fmt_headers}/fmt" "${PROJECT_BINARY_DIR}/own_fmt/fmt" SYMBOLIC)
  list(PREPEND TORCH_INCLUDE_DIRS "${PROJECT_BINARY_DIR}/own_fmt")
endif()

# A process must have one OpenMP, so tomnn links the one that pip's PyTorch brings.
if(EXISTS "${TORCH_LIBRARY_DIR}/libgomp.so.1")
  set(OpenMP_gomp_LIBRARY "${TORCH_LIBRARY_DIR}/libgomp.so.1" CACHE FILEPATH "" FORCE)
endif()

# CUDA opens some of its libraries by name, and pip keeps those beside PyTorch.
file(GLOB CMAKE_BUILD_RPATH "${torch_root}/../nvidia/*/lib")

add_library(torch INTERFACE IMPORTED)
target_include_directories(torch INTERFACE ${TORCH_INCLUDE_DIRS})
target_link_libraries(torch INTERFACE
  "${TORCH_LIBRARY_DIR}/libtorch_cpu.so" "${TORCH_LIBRARY_DIR}/libc10.so")
