# The install rules. Nothing installed names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/duomask")
install(TARGETS duomask EXPORT duomask INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/duomask TYPE INCLUDE)
install(DIRECTORY toolchains DESTINATION "${CMAKE_INSTALL_DATADIR}/duomask")
install(FILES cmake/Targets.cmake cmake/targets.json DESTINATION "${CMAKE_INSTALL_DATADIR}/duomask/cmake")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/duomask")

# Without ARCH_INDEPENDENT, a 32-bit library would be turned down as a wrong version, and not with our own message.
write_basic_package_version_file(duomaskConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(EXPORT duomask NAMESPACE duomask:: FILE duomaskTargets.cmake DESTINATION "${package_dir}")
install(FILES cmake/duomaskConfig.cmake cmake/Core.cmake cmake/core_probe.c cmake/Generate.cmake cmake/Verify.cmake
              cmake/Targets.cmake cmake/targets.json cmake/duomask_skip_start.inc cmake/duomask_skip_end.inc
              "${PROJECT_BINARY_DIR}/duomaskConfigVersion.cmake"
        DESTINATION "${package_dir}")

file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/duomask.pc.in duomask.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/duomask.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
