wfhps_folder_library(worker registry transport)
