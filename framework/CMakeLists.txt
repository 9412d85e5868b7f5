set(public_headers "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")

# Every source in the given folders of framework/.
function(sources_in result)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# The SDK, free of LibTorch.
sources_in(sources sdk)
add_library(tomnn_sdk SHARED ${sources})
target_include_directories(tomnn_sdk PUBLIC ${public_headers})
target_link_libraries(tomnn_sdk PRIVATE
  Boost::headers fmt::fmt ICU::i18n ICU::uc nlohmann_json::nlohmann_json xxhash)
add_library(tomnn::sdk ALIAS tomnn_sdk)

# LibTorch's headers are slow, so they are compiled once for every target that uses them.
add_library(tomnn_torch_headers OBJECT nn/precompiled.cpp)
target_link_libraries(tomnn_torch_headers PUBLIC torch OpenMP::OpenMP_CXX fmt::fmt)
target_include_directories(tomnn_torch_headers SYSTEM BEFORE PRIVATE ${TORCH_INCLUDE_DIRS})
target_precompile_headers(tomnn_torch_headers PRIVATE
  <ATen/ATen.h> <torch/nn/module.h> <torch/csrc/autograd/custom_function.h>)
function(tomnn_use_torch target)
  target_link_libraries(${target} PRIVATE torch OpenMP::OpenMP_CXX fmt::fmt)
  # First, since the folder of another library may hold another LibTorch.
  target_include_directories(${target} SYSTEM BEFORE PRIVATE ${TORCH_INCLUDE_DIRS})
  target_precompile_headers(${target} REUSE_FROM tomnn_torch_headers)
  set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "")
endfunction()

# The SDK for models.
sources_in(sources nn nn/stack)
list(REMOVE_ITEM sources nn/precompiled.cpp)
add_library(tomnn_nn_objects OBJECT ${sources})
target_include_directories(tomnn_nn_objects PRIVATE .)
target_link_libraries(tomnn_nn_objects PRIVATE tomnn_sdk Boost::headers)
tomnn_use_torch(tomnn_nn_objects)
add_library(tomnn_nn SHARED)
target_link_libraries(tomnn_nn PUBLIC tomnn_sdk torch PRIVATE tomnn_nn_objects)
add_library(tomnn::nn ALIAS tomnn_nn)

# Gives `library` the CPU kernels, once for each instruction set, compiled with these flags.
function(tomnn_add_kernels library)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/framework/nn/cpu/*.cpp")
  set(isas portable)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    list(APPEND isas avx2 avx512 avx512_bf16)
  endif()
  set(avx2_flags -march=x86-64-v3)
  set(avx512_flags -march=x86-64-v4 -mprefer-vector-width=512)
  # The compiler uses AMX only where amx.cpp asks for it.
  set(avx512_bf16_flags ${avx512_flags} -mavx512bf16 -mamx-tile -mamx-bf16)
  foreach(isa IN LISTS isas)
    add_library(${library}_${isa} OBJECT ${sources})
    target_compile_definitions(${library}_${isa} PRIVATE TOMNN_ISA=${isa} TOMNN_ISA_NAME="${isa}")
    target_compile_options(${library}_${isa} PRIVATE
      ${ARGN} -ffp-contract=fast -fno-math-errno -fvisibility=hidden ${${isa}_flags})
    target_link_libraries(${library} PRIVATE ${library}_${isa})
  endforeach()
endfunction()
tomnn_add_kernels(tomnn_nn -O3)

set_target_properties(tomnn_sdk tomnn_nn PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})

add_custom_target(tomnn_version
  COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} -DLIBTORCH=${TORCH_RELEASE}
          "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/version.cpp"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/system/version.cmake"
  BYPRODUCTS version.cpp COMMENT "Checking the commit" VERBATIM)

# The program is two libraries. They show only tomnn's own names, since PyTorch has its own copies of
# some of the libraries that they use.
file(CONFIGURE OUTPUT exports.map CONTENT
  "{ global: tomnn_*; _ZN5tomnn*; _ZNK5tomnn*; _ZZN5tomnn*; _ZGV*N5tomnn*; _ZT?N5tomnn*; local: *; };")
set(own_names_only "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map,-z,defs")

# The first knows only LibTorch's release number.
set(in_engine external/score_external.cpp engine/table.cpp)
sources_in(sources system loader manifest data store sweep external engine report cli)
list(REMOVE_ITEM sources ${in_engine})
add_library(tomnn_host SHARED ${sources} "${CMAKE_CURRENT_BINARY_DIR}/version.cpp")
add_dependencies(tomnn_host tomnn_version)
target_include_directories(tomnn_host PUBLIC .)
target_include_directories(tomnn_host SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE})
target_compile_definitions(tomnn_host PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(tomnn_host
  PUBLIC tomnn_sdk Boost::headers fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE xxhash quickjs Boost::program_options ${CMAKE_DL_LIBS})
target_link_options(tomnn_host PRIVATE ${own_names_only})

sources_in(sources model eval train run check python)
add_library(tomnn_engine SHARED ${sources} ${in_engine})
target_link_libraries(tomnn_engine PUBLIC tomnn_host PRIVATE tomnn_nn Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tomnn_engine PRIVATE ${own_names_only})
tomnn_use_torch(tomnn_engine)

add_executable(tomnn main.cpp)
target_link_libraries(tomnn PRIVATE tomnn_host)
add_dependencies(tomnn tomnn_engine)
add_executable(tomnn_describe describe.cpp)
target_link_libraries(tomnn_describe PRIVATE tomnn_host)
add_executable(tomnn_compile_painter compile_painter.cpp)
target_link_libraries(tomnn_compile_painter PRIVATE quickjs)
set_target_properties(tomnn_describe tomnn_compile_painter
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(painter "${PROJECT_BINARY_DIR}/share/tomnn/vega/painter.bytecode")
set(scripts "${PROJECT_SOURCE_DIR}/share/report/files.js" "${VEGA_SCRIPT}" "${VEGA_LITE_SCRIPT}"
  "${PROJECT_SOURCE_DIR}/share/report/specs.js")
add_custom_command(OUTPUT "${painter}" COMMAND tomnn_compile_painter "${painter}" ${scripts}
  DEPENDS tomnn_compile_painter ${scripts} VERBATIM)
add_custom_target(tomnn_painter DEPENDS "${painter}")
add_dependencies(tomnn tomnn_painter)

# Most of the time of a build goes on parsing the same headers, so files are compiled in batches.
set_target_properties(tomnn_sdk tomnn_nn_objects tomnn_host tomnn_engine
  PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
set_source_files_properties(manifest/toml_layer.cpp "${CMAKE_CURRENT_BINARY_DIR}/version.cpp"
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
