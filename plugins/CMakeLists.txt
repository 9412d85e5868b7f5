# The belief engine, which two tasks share.
file(GLOB sources CONFIGURE_DEPENDS stories/*.cpp)
add_library(tomnn_stories STATIC ${sources})
target_include_directories(tomnn_stories PUBLIC .)
target_link_libraries(tomnn_stories PUBLIC tomnn_sdk PRIVATE Boost::headers)
set_target_properties(tomnn_stories PROPERTIES UNITY_BUILD ON)

# Each folder of models/, tasks/ and evaluators/ is the plugin of that name.
foreach(kind model task evaluator)
  file(GLOB folders CONFIGURE_DEPENDS "${kind}s/*/*.cpp")
  list(TRANSFORM folders REPLACE "/[^/]+$" "")
  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    cmake_path(GET folder FILENAME name)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    tomnn_add_plugin(${name} BUILT_IN KIND ${kind} SOURCES ${sources} FOLDER "${PROJECT_BINARY_DIR}/lib/tomnn/plugins")
    target_link_libraries(${name} PRIVATE Boost::headers Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json)
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    if(kind STREQUAL "model")
      tomnn_use_torch(${name})
      # A wheel is built with the run paths of its installation, so the libraries are named here.
      add_custom_command(TARGET ${name} POST_BUILD VERBATIM
        COMMAND "${CMAKE_COMMAND}" -E env "LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}:${TORCH_LIBRARY_DIR}"
                $<TARGET_FILE:tomnn_describe> $<TARGET_FILE:${name}>)
      set_target_properties(${name} PROPERTIES LINK_DEPENDS "${PROJECT_SOURCE_DIR}/framework/loader/description.cpp")
      install(FILES "$<TARGET_FILE_DIR:${name}>/${name}.json" DESTINATION lib/tomnn/plugins)
    endif()
    set_property(GLOBAL APPEND PROPERTY tomnn_plugins ${name})
  endforeach()
endforeach()
target_link_libraries(story_world PRIVATE tomnn_stories)
target_link_libraries(file PRIVATE tomnn_stories ICU::i18n ICU::uc)
