wfhps_folder_library(surrogate common external::gsl)
# For vector loops, with comparisons in them. There is no OpenMP runtime.
target_compile_options(surrogate PRIVATE -fopenmp-simd -fno-trapping-math)
