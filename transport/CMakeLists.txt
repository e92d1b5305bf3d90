wfhps_folder_library(transport common)
target_link_libraries(transport PRIVATE MPI::MPI_C)
