wfhps_folder_library(common PkgConfig::CJSON external::csv ZLIB::ZLIB Threads::Threads m)
target_compile_definitions(common PUBLIC WFHPS_VERSION="${PROJECT_VERSION}")
