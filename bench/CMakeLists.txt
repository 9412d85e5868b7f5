add_executable(tomnn_bench bench.cpp compare.cpp)
target_link_libraries(tomnn_bench PRIVATE tomnn_engine tomnn_nn)
tomnn_use_torch(tomnn_bench)
target_compile_options(tomnn_bench PRIVATE -fPIC) # as the precompiled header is
set_target_properties(tomnn_bench PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec" UNITY_BUILD ON)
