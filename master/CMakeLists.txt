wfhps_folder_library(master surrogate transport SQLite::SQLite3)
wfhps_embed(master store_format_1 store/format_1.sql)
