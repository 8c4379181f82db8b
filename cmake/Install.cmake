# What `cmake --install` gives, and the Debian packages that `cpack` makes of it.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

install(TARGETS nodrop)
install(TARGETS nodrop_library EXPORT nodrop)
install(DIRECTORY include/nodrop TYPE INCLUDE)
install(EXPORT nodrop NAMESPACE nodrop:: FILE nodrop-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nodrop)
write_basic_package_version_file(nodrop-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/nodrop-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nodrop)

# The program holds its own copy of these. They are here to be read, and to start from.
install(DIRECTORY examples data/presets data/workloads DESTINATION ${CMAKE_INSTALL_DATADIR}/nodrop
  PATTERN __pycache__ EXCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES ${NODROP_DYGRAPHS_LICENCE} TYPE DOC RENAME dygraphs-licence.txt)

set(help ${PROJECT_BINARY_DIR}/shell-help)
install(FILES ${help}/nodrop.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${help}/nodrop.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME nodrop)
install(FILES ${help}/nodrop.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
foreach(folder site-functions vendor-completions)  # zsh's own under /usr/local, and Debian's under /usr
  install(FILES ${help}/nodrop.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} RENAME _nodrop)
endforeach()

# A package of its own, so that nodrop does not bring MPI with it. The program looks in ../lib/nodrop.
if(TARGET nodrop-mpi)
  install(TARGETS nodrop-mpi DESTINATION lib/nodrop COMPONENT mpi)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The nodrop developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME nodrop)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
  "Simulates the switches, NICs and training traffic of a GPU cluster packet by\npacket, proves fabrics lossless and deadlock-free, and reads and writes switch\nconfigurations. With the C++ library and its headers.")
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS nodrop-mpi)
set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets nodrop split a run or a sweep over machines under mpirun.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "nodrop (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_PACKAGE_RECOMMENDS openmpi-bin)
include(CPack)
