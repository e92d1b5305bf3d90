# CMAKE_C_STANDARD knows 17 only from CMake 3.21 on.
string(APPEND CMAKE_C_FLAGS " -std=c17")
# No -march=native and no -ffast-math: one binary serves a mixed cluster, and NaN stays visible.
set(CMAKE_C_FLAGS_RELEASE "-O2")

add_compile_definitions(_GNU_SOURCE)
string(APPEND CMAKE_C_FLAGS " -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes"
  " -Wmissing-prototypes -Wformat=2 -Wvla -Wundef -Wcast-qual -Wwrite-strings -Wfloat-conversion"
  " -fno-math-errno")
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # Messages are cut to their buffers on purpose.
  string(APPEND CMAKE_C_FLAGS " -Wno-format-truncation")
endif()
if(WFHPS_STRICT)
  string(APPEND CMAKE_C_FLAGS " -Werror")
endif()
if(WFHPS_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  string(APPEND CMAKE_C_FLAGS " -fsanitize=address,undefined -fno-sanitize-recover=all")
elseif(WFHPS_SANITIZE_THREADS)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  string(APPEND CMAKE_C_FLAGS " -fsanitize=thread")
endif()

if(WFHPS_CUDA)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75 80 90)
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 17)
endif()
