# The layers that an experiment links, for find_package(unsmear) and unsmear::runtime.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/unsmear)
foreach(layer IN LISTS runtime_layers)
  install(TARGETS unsmear_${layer} EXPORT unsmear_targets)
endforeach()
# The public headers: those of docs/embedding.md with what they include, and that of the matrix
# element plug-ins, which need no library.
foreach(header runtime/model.hpp runtime/tagger.hpp runtime/event.hpp base/errors.hpp base/event_source.hpp
        base/flags.hpp
        base/format.hpp base/four_vector.hpp spec/analysis.hpp spec/network.hpp physics/plugin.h)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES src/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/unsmear/${folder})
endforeach()
install(EXPORT unsmear_targets NAMESPACE unsmear:: FILE unsmearTargets.cmake
        DESTINATION ${package_folder})

write_basic_package_version_file(${PROJECT_BINARY_DIR}/unsmearConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES cmake/unsmearConfig.cmake ${PROJECT_BINARY_DIR}/unsmearConfigVersion.cmake
        DESTINATION ${package_folder})

if(NOT TARGET unsmear)
  return()
endif()

# The component "product" is what a wheel holds. Its parts find each other by their relative places.
if(SKBUILD)
  set(bin ${SKBUILD_SCRIPTS_DIR})
  set(prefix ${SKBUILD_DATA_DIR}/)
else()
  set(bin bin)
  set(prefix "")
endif()

# The libraries stay in the environment, so the build's search path serves as it is. Rewriting it
# would leave an empty entry, which the loader takes for the working folder.
function(install_binary target folder)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} DESTINATION ${folder} COMPONENT product)
  endif()
endfunction()

install_binary(unsmear ${bin})
foreach(helper unsmear_run unsmear_mpi unsmear_worker)
  install_binary(${helper} ${prefix}libexec)
endforeach()
install(DIRECTORY examples DESTINATION ${prefix}share/unsmear COMPONENT product)

if(TARGET unsmear_python)
  get_directory_property(major DIRECTORY python DEFINITION Python_VERSION_MAJOR)
  get_directory_property(minor DIRECTORY python DEFINITION Python_VERSION_MINOR)
  set(packages lib/python${major}.${minor}/site-packages)
  if(SKBUILD)
    set(packages ${SKBUILD_PLATLIB_DIR})
  endif()
  install_binary(unsmear_python ${packages}/unsmear)
  install(DIRECTORY python/unsmear DESTINATION ${packages} COMPONENT product
          PATTERN __pycache__ EXCLUDE)
endif()
