wfhps_folder_library(transport common)
add_subdirectory(mpi)
