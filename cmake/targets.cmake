# A library of every C file below the calling folder, linked to the given libraries. A subfolder
# with a CMakeLists.txt of its own is a library of its own, and is left out.
function(wfhps_folder_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
  file(GLOB sublibraries RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  foreach(list_file ${sublibraries})
    get_filename_component(folder ${list_file} DIRECTORY)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Compiles a file into a target as `const char SYMBOL[]`, with a terminating zero.
function(wfhps_embed target symbol file)
  get_filename_component(input ${file} ABSOLUTE)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded_${symbol}.c)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${input} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DINPUT=${input} -DOUTPUT=${output} -P ${script})
  target_sources(${target} PRIVATE ${output})
endfunction()

# Installs the example experiments and their JSON Schema.
function(wfhps_install_examples destination)
  install(FILES packaging/experiment.schema.json DESTINATION ${destination})
  install(DIRECTORY experiments DESTINATION ${destination} USE_SOURCE_PERMISSIONS
    PATTERN benchmarks EXCLUDE PATTERN paper EXCLUDE PATTERN FlowGAD EXCLUDE
    PATTERN __pycache__ EXCLUDE REGEX "\\.db([.-][^/]*)?$" EXCLUDE)
endfunction()
