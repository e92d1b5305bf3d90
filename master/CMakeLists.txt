wfhps_folder_library(master surrogate SQLite::SQLite3)
