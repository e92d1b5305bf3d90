wfhps_folder_library(workflow model)
