enable_testing()

add_test(NAME keeps_the_contract COMMAND tomnn::tomnn check "$<TARGET_FILE:my_model>")

add_test(NAME forget_the_last_run COMMAND "${CMAKE_COMMAND}" -E rm -rf test-run)
add_test(NAME runs_in_the_host
  COMMAND tomnn::tomnn run "${PROJECT_SOURCE_DIR}/experiment.toml" --out test-run
          --set "plugin_path=$<TARGET_FILE_DIR:my_model>" --set train.steps=5)
set_tests_properties(forget_the_last_run PROPERTIES FIXTURES_SETUP fresh)
set_tests_properties(runs_in_the_host PROPERTIES FIXTURES_REQUIRED fresh)
