cmake_minimum_required(VERSION 3.25)
project(my_model LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The hint is the tomnn that wrote this file. -DCMAKE_PREFIX_PATH=... picks another.
find_package(tomnn 1 REQUIRED HINTS [==[@PREFIX@]==])
tomnn_add_plugin(my_model KIND model SOURCES my_model.cpp)

include(test.cmake)
