cmake_minimum_required(VERSION 3.25)
project(my_task LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The hint is the tomnn that wrote this file. -DCMAKE_PREFIX_PATH=... picks another.
find_package(tomnn 1 REQUIRED HINTS [==[@PREFIX@]==])
tomnn_add_plugin(my_task KIND task SOURCES my_task.cpp)

include(test.cmake)
