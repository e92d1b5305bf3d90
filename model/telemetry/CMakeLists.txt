wfhps_folder_library(telemetry model)
