file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(wfhps ${sources})
target_link_libraries(wfhps PRIVATE master worker PkgConfig::POPT)
set_target_properties(wfhps PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
