function(add_builtin kind name)
  list(TRANSFORM ARGN PREPEND "${kind}s/${name}/")
  tomnn_add_plugin(${name} KIND ${kind} SOURCES ${ARGN} FOLDER "${PROJECT_BINARY_DIR}/lib/tomnn/plugins")
  target_link_libraries(${name} PRIVATE Boost::headers fmt::fmt)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(kind STREQUAL "model")
    tomnn_use_torch(${name})
  endif()
  set_property(GLOBAL APPEND PROPERTY tomnn_plugins ${name})
endfunction()

add_builtin(model llama llama.cpp)
add_builtin(model canon canon.cpp)
add_builtin(model gpt2 gpt2.cpp)
add_builtin(model stack stack.cpp)
add_builtin(model lstm lstm.cpp)

add_builtin(task sally_anne
  beliefs.cpp config.cpp deep.cpp exhibits.cpp graphs.cpp hard.cpp narration.cpp notes.cpp pairs.cpp population.cpp
  queries.cpp rivals.cpp sally_anne.cpp)
add_builtin(task recall recall.cpp)
add_builtin(task formal formal.cpp languages.cpp)
add_builtin(task file
  babi.cpp choices.cpp file.cpp json_text.cpp loading.cpp readers.cpp records.cpp spelling.cpp
  split_names.cpp story_rules.cpp table.cpp)
target_link_libraries(file PRIVATE nlohmann_json::nlohmann_json)

add_builtin(evaluator accuracy accuracy.cpp verdicts.cpp)
add_builtin(evaluator attention attention.cpp)
target_link_libraries(attention PRIVATE nlohmann_json::nlohmann_json)
add_builtin(evaluator calibration calibration.cpp)
add_builtin(evaluator head_removal head_removal.cpp)
add_builtin(evaluator minimal_pairs minimal_pairs.cpp)
add_builtin(evaluator patching patching.cpp)
target_link_libraries(patching PRIVATE nlohmann_json::nlohmann_json)
add_builtin(evaluator probe probe.cpp ridge.cpp)
target_link_libraries(probe PRIVATE Eigen3::Eigen)
add_builtin(evaluator shortcuts shortcuts.cpp)
