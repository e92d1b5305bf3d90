file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(wfhps ${sources})
target_link_libraries(wfhps PRIVATE master worker transport_mpi PkgConfig::POPT)
set_target_properties(wfhps PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

wfhps_embed(wfhps starter_gcn ../experiments/simulated.json)
wfhps_embed(wfhps starter_command ../experiments/command.json)
wfhps_embed(wfhps starter_telemetry ../experiments/telemetry.json)

add_custom_command(TARGET wfhps POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:wfhps>
    -DTEMPLATE=${PROJECT_SOURCE_DIR}/packaging/wfhps.1.in -DOUTPUT=${PROJECT_BINARY_DIR}/wfhps.1
    -P ${PROJECT_SOURCE_DIR}/cmake/manual.cmake)

# The program looks for the Python package beside itself.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/python SYMBOLIC)
