wfhps_folder_library(surrogate common external::gsl)
