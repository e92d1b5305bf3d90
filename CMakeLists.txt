cmake_minimum_required(VERSION 3.18)
project(wfhps VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Distributed hyperparameter search over MPI")

option(WFHPS_CUDA "Add the CUDA back end of the graph network" OFF)
option(WFHPS_STRICT "Treat warnings as errors" OFF)
option(WFHPS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WFHPS_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(WFHPS_TESTS "Build the tests and benchmarks, if cmocka is installed" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(common)
add_subdirectory(transport)
add_subdirectory(surrogate)
add_subdirectory(master)
add_subdirectory(model)
add_subdirectory(worker)
add_subdirectory(cli)
include(cmake/install.cmake)

if(WFHPS_TESTS AND CMOCKA_FOUND)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(experiments/benchmarks)
endif()
