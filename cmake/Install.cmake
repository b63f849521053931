# Installs the layers that an experiment links, for find_package(unsmear) and unsmear::runtime.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/unsmear)
foreach(layer IN LISTS runtime_layers)
  install(TARGETS unsmear_${layer} EXPORT unsmear_targets)
  install(DIRECTORY src/${layer} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/unsmear
          FILES_MATCHING PATTERN "*.hpp" PATTERN "*-inl.hpp" EXCLUDE)
endforeach()
# A matrix element plug-in needs this header, and no library.
install(FILES src/physics/plugin.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/unsmear/physics)
install(EXPORT unsmear_targets NAMESPACE unsmear:: FILE unsmearTargets.cmake
        DESTINATION ${package_folder})

write_basic_package_version_file(${PROJECT_BINARY_DIR}/unsmearConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES cmake/unsmearConfig.cmake ${PROJECT_BINARY_DIR}/unsmearConfigVersion.cmake
        DESTINATION ${package_folder})
