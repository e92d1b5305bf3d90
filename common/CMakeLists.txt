wfhps_folder_library(common PkgConfig::CJSON external::csv SQLite::SQLite3 ZLIB::ZLIB
  Threads::Threads m)
target_compile_definitions(common PUBLIC WFHPS_VERSION="${PROJECT_VERSION}")
