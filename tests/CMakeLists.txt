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

set(file_readers babi choices json_text readers records table)
list(TRANSFORM file_readers REPLACE ".+" "../plugins/tasks/file/\\0.cpp")
add_unit_tests(unit_tests
  unit/corpus_test.cpp unit/evaluators_test.cpp unit/graphs_test.cpp unit/host_test.cpp
  unit/rivals_test.cpp unit/sally_anne_test.cpp unit/scene_options_test.cpp unit/sdk_test.cpp
  fuzz/targets.cpp ${file_readers}
  ../plugins/tasks/sally_anne/graphs.cpp)
target_link_libraries(unit_tests PRIVATE tomnn_outside tomnn_report xxhash)
target_compile_definitions(unit_tests PRIVATE FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus")
add_unit_tests(libtorch_tests unit/kernels_test.cpp unit/models_test.cpp unit/recurrences_test.cpp
  unit/gpu_path_test.cpp unit/stack_test.cpp unit/training_test.cpp unit/writing_test.cpp
  ../bench/compare.cpp)
target_link_libraries(libtorch_tests PRIVATE tomnn_engine tomnn_nn)
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(fuzz_entry OBJECT fuzz/entry.cpp) # so that the linters see it
add_dependencies(tests fuzz_entry)

add_library(mock_driver SHARED mock_driver.cpp)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/mock_driver")
add_dependencies(tests mock_driver)

set(broken "${CMAKE_CURRENT_BINARY_DIR}/broken_plugins")
foreach(fault no_entry_point other_api newer_api other_abi other_libtorch crashes_on_load throws_on_load)
  tomnn_add_plugin(${fault} KIND task SOURCES broken_plugins/handshake.cpp FOLDER "${broken}")
  target_compile_definitions(${fault} PRIVATE FAULT="${fault}"
    ENTRY_POINT=$<IF:$<STREQUAL:${fault},no_entry_point>,something_else,tomnn_plugin>)
  add_dependencies(tests ${fault})
endforeach()
foreach(kind task model evaluator)
  tomnn_add_plugin(faulty_${kind} KIND ${kind} SOURCES broken_plugins/faulty_${kind}.cpp FOLDER "${broken}")
  add_dependencies(tests faulty_${kind})
endforeach()

# The templates are built by the tests, against an installation. These targets are for the linters.
foreach(kind task model evaluator)
  tomnn_add_plugin(my_${kind} KIND ${kind} SOURCES ../share/templates/${kind}/my_${kind}.cpp)
endforeach()

# Version 1 plugins see only the version 1 headers, and link with today's libraries.
foreach(kind task model evaluator)
  add_library(v1_${kind} MODULE fixtures/v1/plugins/v1_${kind}.cpp)
  target_include_directories(v1_${kind} PRIVATE fixtures/v1/include)
  target_link_libraries(v1_${kind} PRIVATE $<TARGET_FILE:tomnn_sdk>)
  target_link_options(v1_${kind} PRIVATE "LINKER:-z,nodelete")
  set_target_properties(v1_${kind} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/v1_plugins")
  add_dependencies(v1_${kind} tomnn_sdk)
  add_dependencies(tests v1_${kind})
endforeach()
target_link_libraries(v1_model PRIVATE $<TARGET_FILE:tomnn_nn> torch)
add_dependencies(v1_model tomnn_nn)

# One source prints the layout of the API as version 1 had it, and as it is today.
foreach(headers v1 today)
  add_executable(layout_${headers} abi/layout.cpp)
  tomnn_use_torch(layout_${headers})
  target_compile_options(layout_${headers} PRIVATE -O2 -fPIC) # as the precompiled header is
  set_target_properties(layout_${headers} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(tests layout_${headers})
endforeach()
target_include_directories(layout_v1 PRIVATE fixtures/v1/include)
target_include_directories(layout_today PRIVATE "${PROJECT_SOURCE_DIR}/framework/include")

# Tests through the real program.
file(GLOB suites CONFIGURE_DEPENDS cli/test_*.py contract/test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest "${suite}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "TOMNN_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};PYTHONDONTWRITEBYTECODE=1")
endforeach()
file(GLOB suites CONFIGURE_DEPENDS parity/test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_test(NAME ${name} COMMAND sh -c [[
    test -n "$TOMNN_PARITY" || { echo "skipped: ./dev parity creates their environment"; exit 77; }
    exec "$TOMNN_PARITY/bin/python" -m pytest "$0"]] "${suite}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS parity ENVIRONMENT
    "TOMNN_BUILD=${PROJECT_BINARY_DIR};HF_HUB_OFFLINE=1;CUDA_VISIBLE_DEVICES=;PYTHONDONTWRITEBYTECODE=1")
endforeach()

# The longest go first, so that no core waits for one at the end.
set_tests_properties(test_faults test_quickstart test_scores test_install test_parity PROPERTIES COST 1000)
