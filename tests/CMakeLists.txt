find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
add_custom_target(tests)
add_compile_options(-O1) # these take longer to compile than to run

function(add_unit_tests name)
  add_executable(${name} unit/main.cpp ${ARGN})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/plugins")
  target_link_libraries(${name} PRIVATE tomnn_host Boost::unit_test_framework)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
  add_dependencies(tests ${name})
  add_test(NAME ${name} COMMAND ${name} --report_level=short)
  # Some tests use more threads than there are cores, and a thread that spins would hold one.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "CUDA_VISIBLE_DEVICES=;OMP_WAIT_POLICY=passive")
endfunction()

set(file_readers advice babi choices json_text pattern readers record_fields records table)
list(TRANSFORM file_readers REPLACE ".+" "../plugins/tasks/file/\\0.cpp")
add_unit_tests(unit_tests
  unit/corpus_test.cpp unit/evaluators_test.cpp unit/graphs_test.cpp unit/host_test.cpp
  unit/intervals_test.cpp unit/rivals_test.cpp unit/sally_anne_test.cpp unit/scene_options_test.cpp unit/sdk_test.cpp
  unit/positions_test.cpp unit/replies_test.cpp unit/seed_statistics_test.cpp unit/wrapper_test.cpp
  fuzz/targets.cpp ${file_readers}
  ../plugins/tasks/group/groups.cpp ../plugins/tasks/sally_anne/graphs.cpp)
target_link_libraries(unit_tests PRIVATE tomnn_engine tomnn_stories ICU::i18n ICU::uc xxhash)
target_compile_definitions(unit_tests PRIVATE FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus"
  TEST_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
add_unit_tests(libtorch_tests unit/kernels_test.cpp unit/models_test.cpp unit/recurrences_test.cpp
  unit/gpu_path_test.cpp unit/locality_test.cpp unit/loops_test.cpp unit/search_test.cpp unit/stack_test.cpp unit/training_test.cpp unit/writing_test.cpp
  ../bench/compare.cpp)
target_link_libraries(libtorch_tests PRIVATE tomnn_engine tomnn_nn)
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The kernels work on raw pointers, so their tests run again on a build of them under ASan and UBSan.
# It has the name of the real library, and takes its place by being loaded first.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(sanitized_nn SHARED $<TARGET_OBJECTS:tomnn_nn_objects>)
tomnn_add_kernels(sanitized_nn -O1 -g1 ${sanitizers})
target_link_libraries(sanitized_nn PRIVATE tomnn_sdk torch OpenMP::OpenMP_CXX fmt::fmt)
target_link_options(sanitized_nn PRIVATE ${sanitizers})
set_target_properties(sanitized_nn PROPERTIES OUTPUT_NAME tomnn_nn SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/sanitized")
add_dependencies(tests sanitized_nn)
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libasan.so
  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
add_test(NAME sanitized_kernels COMMAND libtorch_tests --report_level=short --catch_system_errors=no
  --run_test=kernels,locality,recurrences,stacks WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/sanitized")
set_tests_properties(sanitized_kernels PROPERTIES ENVIRONMENT
  "LD_PRELOAD=${asan}:./libtomnn_nn.so;ASAN_OPTIONS=detect_leaks=0;CUDA_VISIBLE_DEVICES=;OMP_WAIT_POLICY=passive")

add_library(fuzz_entry OBJECT fuzz/entry.cpp) # so that the linters see it
add_dependencies(tests fuzz_entry)

add_library(mock_driver SHARED mock_driver.cpp)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/mock_driver")
add_library(torn_write MODULE torn_write.cpp)
set_target_properties(torn_write PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(tests mock_driver torn_write)

set(broken "${CMAKE_CURRENT_BINARY_DIR}/broken_plugins")
foreach(fault no_entry_point other_api older_api other_abi other_libtorch crashes_on_load throws_on_load)
  tomnn_add_plugin(${fault} KIND task SOURCES broken_plugins/handshake.cpp FOLDER "${broken}")
  target_compile_definitions(${fault} PRIVATE FAULT="${fault}"
    ENTRY_POINT=$<IF:$<STREQUAL:${fault},no_entry_point>,something_else,tomnn_plugin>)
  add_dependencies(tests ${fault})
endforeach()
foreach(kind task model evaluator)
  tomnn_add_plugin(faulty_${kind} KIND ${kind} SOURCES broken_plugins/faulty_${kind}.cpp FOLDER "${broken}")
  add_dependencies(tests faulty_${kind})
endforeach()

# As a user's own plugins: the templates, and two that write only what is required.
foreach(kind task model evaluator)
  tomnn_add_plugin(my_${kind} KIND ${kind} SOURCES ../share/templates/${kind}/my_${kind}.cpp)
  add_dependencies(tests my_${kind})
endforeach()
foreach(kind task model)
  tomnn_add_plugin(plain_${kind} KIND ${kind} SOURCES plugins/plain_${kind}.cpp)
  add_dependencies(tests plain_${kind})
endforeach()
foreach(model my_model plain_model)
  tomnn_use_torch(${model})
  target_compile_options(${model} PRIVATE -O2) # as the precompiled header is
endforeach()

# Tests through the real program.
file(GLOB suites CONFIGURE_DEPENDS cli/test_*.py contract/test_*.py parity/test_*.py
  python/test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest "${suite}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "TOMNN_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};PYTHONDONTWRITEBYTECODE=1;PYTEST_DISABLE_PLUGIN_AUTOLOAD=1;OMP_NUM_THREADS=1;GLIBC_TUNABLES=glibc.malloc.hugetlb=1;HF_HUB_OFFLINE=1;CUDA_VISIBLE_DEVICES=")
endforeach()

# The longest go first, so that no core waits for one at the end.
set_tests_properties(test_faults test_hugging_face test_quickstart test_scores test_install test_parity test_headline
  test_python_models test_transformers sanitized_kernels PROPERTIES COST 1000)
