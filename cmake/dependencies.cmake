find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(SQLite3 3.26 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(POPT REQUIRED IMPORTED_TARGET popt)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)

function(wfhps_find_library name header)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(external::${name} INTERFACE IMPORTED)
  target_link_libraries(external::${name} INTERFACE ${${name}_LIBRARY})
  target_include_directories(external::${name} INTERFACE ${${name}_INCLUDE_DIR})
endfunction()

wfhps_find_library(csv csv.h)
wfhps_find_library(gsl gsl/gsl_linalg.h)

# GSL's own link line names gslcblas, which is ten times slower. OpenBLAS must be loaded in its
# place, even though only GSL calls it.
find_library(openblas_LIBRARY openblas REQUIRED)
target_link_libraries(external::gsl INTERFACE
  -Wl,--push-state,--no-as-needed ${openblas_LIBRARY} -Wl,--pop-state)
