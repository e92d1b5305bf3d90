file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC common PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC
  WFHPS_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WFHPS_BINARY_DIR="${PROJECT_BINARY_DIR}")

add_custom_target(unit_tests)

# Every tests/FOLDER/**/test_NAME.c is the program FOLDER_NAME. The folder's other C files are
# fixtures that its programs share.
function(wfhps_test_folder folder label)
  file(GLOB_RECURSE fixtures CONFIGURE_DEPENDS ${folder}/*.c)
  set(programs ${fixtures})
  list(FILTER programs INCLUDE REGEX "/test_[^/]*$")
  list(FILTER fixtures EXCLUDE REGEX "/test_[^/]*$")
  set(libraries test_support ${ARGN})
  if(fixtures)
    add_library(${folder}_fixtures STATIC ${fixtures})
    target_link_libraries(${folder}_fixtures PUBLIC ${libraries})
    set(libraries ${folder}_fixtures)
  endif()
  foreach(program ${programs})
    string(REGEX REPLACE "^.*/test_([^/]*)\\.c$" "${folder}_\\1" name ${program})
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE ${libraries})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77)
    if(label STREQUAL "end_to_end")
      add_dependencies(${name} wfhps)
    else()
      add_dependencies(unit_tests ${name})
    endif()
  endforeach()
endfunction()

# A folder's tests link only that folder's library, so a call against the layering fails to link.
foreach(folder common transport surrogate master model workflow telemetry worker)
  wfhps_test_folder(${folder} unit ${folder})
endforeach()
wfhps_test_folder(end_to_end end_to_end SQLite::SQLite3)

add_subdirectory(fuzz)

add_test(NAME python_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run.sh ${PROJECT_BINARY_DIR})
set_tests_properties(python_package PROPERTIES LABELS end_to_end TIMEOUT 600 SKIP_RETURN_CODE 77)
