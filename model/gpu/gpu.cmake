# This folder's C files are compiled in every build, so that they are always checked, but only a
# build with CUDA links them into the model.
file(GLOB host_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
list(FILTER host_sources EXCLUDE REGEX "/absent\\.c$")
get_target_property(model_sources model SOURCES)

if(WFHPS_CUDA)
  find_package(CUDAToolkit REQUIRED)
  list(FILTER model_sources EXCLUDE REGEX "/gpu/absent\\.c$")
  file(GLOB device_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cu)
  # A library of its own, so that turning the option on recompiles nothing else.
  add_library(gpu_device STATIC ${device_sources})
  target_include_directories(gpu_device PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(gpu_device PRIVATE common CUDA::cublas)
  target_link_libraries(model PRIVATE gpu_device)
else()
  list(REMOVE_ITEM model_sources ${host_sources})
  add_library(gpu_host OBJECT ${host_sources})
  target_link_libraries(gpu_host PRIVATE common)
endif()
set_target_properties(model PROPERTIES SOURCES "${model_sources}")
