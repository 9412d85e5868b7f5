# tomnn_add_plugin(<name> KIND task|model|evaluator SOURCES <file>... [FOLDER <folder>])
#
# Adds the target <name>, which builds <name>.so in FOLDER (default: plugins/ in the build folder).
# Only a model links LibTorch. A copy of SOURCES goes to <name>.source/, for output folders to keep.
function(tomnn_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "BUILT_IN" "KIND;FOLDER" "SOURCES")
  if(NOT plugin_KIND MATCHES "^(task|model|evaluator)$" OR NOT plugin_SOURCES)
    message(FATAL_ERROR "tomnn_add_plugin(${name}) needs KIND task, model or evaluator, and SOURCES")
  endif()
  if(NOT plugin_FOLDER)
    set(plugin_FOLDER "${PROJECT_BINARY_DIR}/plugins")
  endif()
  add_library(${name} MODULE ${plugin_SOURCES})
  if(plugin_KIND STREQUAL "model")
    target_link_libraries(${name} PRIVATE tomnn::nn)
  else()
    target_link_libraries(${name} PRIVATE tomnn::sdk)
  endif()
  # Tensors and exceptions outlive the call that made them, so a plugin is never unloaded.
  target_link_options(${name} PRIVATE "LINKER:-z,nodelete")
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${plugin_FOLDER}")
  if(NOT plugin_BUILT_IN)
    list(TRANSFORM plugin_SOURCES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" REGEX "^[^/$]")
    set(kept "${plugin_FOLDER}/${name}.source")
    add_custom_command(TARGET ${name} POST_BUILD VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${kept}"
      COMMAND "${CMAKE_COMMAND}" -E copy ${plugin_SOURCES} "${kept}")
  endif()
endfunction()
