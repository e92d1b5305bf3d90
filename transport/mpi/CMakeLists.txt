wfhps_folder_library(transport_mpi transport)
target_link_libraries(transport_mpi PRIVATE MPI::MPI_C)
