wfhps_folder_library(model common)
include(gpu/gpu.cmake)

# The glob above compiles kernels/vector/ as the portable set. On x86-64 the same files are
# compiled again for each wider set.
file(GLOB vector_sources CONFIGURE_DEPENDS kernels/vector/*.c)
set_source_files_properties(${vector_sources} PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

function(wfhps_kernel_set name sources)
  add_library(kernels_${name} OBJECT ${sources})
  target_include_directories(kernels_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(kernels_${name} PRIVATE KERNEL_SET=${name})
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  # Fully instrumented, these make every test that trains twice as slow. They keep ASan's checks of
  # the heap and TSan's, and the portable set, which is the same source, keeps every check.
  if(WFHPS_SANITIZE OR WFHPS_SANITIZE_THREADS)
    target_compile_options(kernels_${name} PRIVATE
      -O2 -fno-sanitize=undefined -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(model PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(avx512 -mavx512f -mavx512dq -mfma -mprefer-vector-width=512)
  wfhps_kernel_set(avx2 "${vector_sources}" -mavx2 -mfma)
  wfhps_kernel_set(avx512 "${vector_sources}" ${avx512})
  include(CheckCSourceCompiles)
  check_c_source_compiles("int main(void) { return __builtin_cpu_supports(\"avx512bf16\"); }"
    WFHPS_HAVE_BFLOAT16)
  if(WFHPS_HAVE_BFLOAT16)
    wfhps_kernel_set(bfloat16 "kernels/bfloat16.c;kernels/vector/multiply.c"
      ${avx512} -mavx512bw -mavx512vl -mavx512bf16 -DBFLOAT16_FACTORS)
    set_source_files_properties(kernels/kernels.c PROPERTIES COMPILE_DEFINITIONS HAVE_BFLOAT16)
  endif()
endif()

add_subdirectory(workflow)
add_subdirectory(telemetry)
add_subdirectory(registry)
