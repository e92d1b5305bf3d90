include(GNUInstallDirs)

# The installed program finds a cluster's own libraries without their modules being loaded.
set_target_properties(wfhps PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS wfhps)

install(FILES ${PROJECT_BINARY_DIR}/wfhps.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/wfhps.bash RENAME wfhps
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
wfhps_install_examples(${CMAKE_INSTALL_DATADIR}/wfhps)
install(DIRECTORY python DESTINATION ${CMAKE_INSTALL_DATADIR}/wfhps PATTERN __pycache__ EXCLUDE)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The wfhps maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The libraries are found from the program; the launcher is not.
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS sqlite3)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Bayesian optimisation of any program's settings on a cluster, with results in SQLite,
and built-in anomaly detectors for workflow traces and node telemetry.")
include(CPack)
