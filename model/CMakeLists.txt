wfhps_folder_library(model common)
