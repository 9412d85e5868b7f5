set(framework "${PROJECT_SOURCE_DIR}/framework")
set(file_task "${PROJECT_SOURCE_DIR}/plugins/tasks/file")
set(stories "${PROJECT_SOURCE_DIR}/plugins/stories")
add_executable(tomnn_fuzz entry.cpp targets.cpp
  ${framework}/sdk/csv.cpp ${framework}/sdk/encoding.cpp ${framework}/sdk/options.cpp
  ${framework}/sdk/safetensors.cpp ${framework}/sdk/text.cpp ${framework}/sdk/words.cpp
  ${framework}/data/packing.cpp ${framework}/external/protocol.cpp ${framework}/external/reading.cpp
  ${framework}/sdk/file_sets.cpp ${framework}/store/events.cpp
  ${framework}/system/json.cpp ${framework}/system/files.cpp
  ${framework}/manifest/toml_layer.cpp ${framework}/data/vocabulary.cpp
  ${file_task}/babi.cpp ${file_task}/choices.cpp ${file_task}/json_text.cpp
  ${file_task}/readers.cpp ${file_task}/records.cpp ${file_task}/table.cpp
  ${file_task}/advice.cpp ${file_task}/pattern.cpp ${file_task}/record_fields.cpp
  ${stories}/beliefs.cpp ${stories}/reading.cpp ${stories}/shortcuts.cpp
  ${PROJECT_SOURCE_DIR}/plugins/tasks/group/groups.cpp)
target_include_directories(tomnn_fuzz PRIVATE ${framework} ${framework}/include "${PROJECT_SOURCE_DIR}/plugins")
target_link_libraries(tomnn_fuzz PRIVATE Boost::headers fmt::fmt ICU::i18n ICU::uc
  nlohmann_json::nlohmann_json xxhash)
target_compile_definitions(tomnn_fuzz PRIVATE BOOST_DLL_USE_STD_FS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(tomnn_fuzz PRIVATE ${sanitizers} -D_GLIBCXX_ASSERTIONS)
target_link_options(tomnn_fuzz PRIVATE ${sanitizers})
