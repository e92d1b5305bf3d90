wfhps_folder_library(worker model transport)
