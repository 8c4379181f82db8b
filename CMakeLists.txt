cmake_minimum_required(VERSION 3.22)
project(nodrop VERSION 0.1.0 LANGUAGES CXX)

option(NODROP_TESTS "Build the tests" ON)
option(NODROP_WERROR "Treat warnings as errors" OFF)
set(NODROP_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/Compiler.cmake)
include(cmake/Rooms.cmake)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

# A room sees the headers and symbols of the rooms listed before it, and of no others.
foreach(room core scenario fabric formats wire engine port switching nic workload simulation analysis search report live cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${room}/CMakeLists.txt)
    add_subdirectory(src/${room})
  endif()
endforeach()

if(NODROP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
