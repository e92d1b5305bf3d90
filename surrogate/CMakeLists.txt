wfhps_folder_library(surrogate common external::gsl)
target_compile_options(surrogate PRIVATE -fopenmp-simd) # vector loops only: no OpenMP runtime
