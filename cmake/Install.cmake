# What `cmake --install` and CPack deliver. No installed file holds the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS dropjit EXPORT dropjit LIBRARY INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/dropjit TYPE INCLUDE)
install(FILES ${DROPJIT_NOTICES} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/dropjit)
if(DROPJIT_BUILD_PROGRAM)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
             OUTPUT_VARIABLE bin_to_lib)
  set_property(TARGET dropjit_program APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS dropjit_program RUNTIME)
endif()

# The library's dependencies are all private, so the exported target is the whole CMake package.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dropjit)
install(EXPORT dropjit NAMESPACE dropjit:: FILE dropjitConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/dropjitConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dropjitConfigVersion.cmake DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE lib_to_include)
configure_file(${CMAKE_CURRENT_LIST_DIR}/dropjit.pc.in ${PROJECT_BINARY_DIR}/dropjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dropjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# CPack's settings are global, and so belong to the top project.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$)" "^${PROJECT_SOURCE_DIR}/(build|dist/)")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
