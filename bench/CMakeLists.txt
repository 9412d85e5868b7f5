add_executable(tomnn_bench bench.cpp)
target_link_libraries(tomnn_bench PRIVATE tomnn_engine tomnn_nn)
