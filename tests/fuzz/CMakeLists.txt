# The harnesses are always compiled, so that they keep in step with the readers. They become
# programs only in the build that run.sh configures.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=fuzzer")
  set(fuzzing ON)
  # Unrolled and then instrumented, the kernels take clang many minutes.
  file(GLOB kernels ${PROJECT_SOURCE_DIR}/model/kernels/vector/*.c)
  set_property(SOURCE ${kernels} TARGET_DIRECTORY model APPEND PROPERTY COMPILE_OPTIONS -O0)
endif()

file(GLOB harnesses CONFIGURE_DEPENDS fuzz_*.c)
add_library(fuzz_support STATIC harness.c)
target_link_libraries(fuzz_support PUBLIC worker)
foreach(harness ${harnesses})
  get_filename_component(name ${harness} NAME_WE)
  if(fuzzing)
    add_executable(${name} ${harness})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${harness})
  endif()
  target_link_libraries(${name} PRIVATE fuzz_support)
endforeach()
