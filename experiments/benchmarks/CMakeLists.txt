# Each C file here is one measuring program, built as benchmarks/NAME.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(benchmark_${name} ${source})
  target_link_libraries(benchmark_${name} PRIVATE master worker test_support)
  set_target_properties(benchmark_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
endforeach()

add_library(late_files MODULE joined/late_files.c)
target_link_libraries(late_files PRIVATE ${CMAKE_DL_LIBS})
# It replaces functions that fortified headers define inline.
target_compile_options(late_files PRIVATE -U_FORTIFY_SOURCE)
set_target_properties(late_files PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
add_dependencies(end_to_end_join late_files)

add_library(slow_sync MODULE slow_disk/slow_sync.c)
set_target_properties(slow_sync PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
