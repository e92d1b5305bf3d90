# What pip installs besides python/wfhps: the program, inside the package.

# It finds a cluster's own libraries without their modules being loaded.
set_target_properties(wfhps PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS wfhps DESTINATION wfhps/bin)

install(FILES ${PROJECT_BINARY_DIR}/wfhps.1 DESTINATION ${SKBUILD_DATA_DIR}/share/man/man1)
install(FILES packaging/wfhps.bash RENAME wfhps
  DESTINATION ${SKBUILD_DATA_DIR}/share/bash-completion/completions)
wfhps_install_examples(${SKBUILD_DATA_DIR}/share/wfhps)

# Set by scripts/build-wheel.sh, for the libraries that it bundles.
if(WFHPS_BUNDLED_LICENSES)
  install(DIRECTORY ${WFHPS_BUNDLED_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
endif()
