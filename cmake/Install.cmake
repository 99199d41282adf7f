# What is installed: headers, both libraries, missive.pc, the CMake package and missive-bench.

include(CMakePackageConfigHelpers)

set(programs "")
if(TARGET missive-bench)
    set(programs missive-bench)
endif()
# An MPI outside the system's folders is still found after installation.
set_target_properties(missive ${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS missive missive_static EXPORT missive)
if(programs)
    install(TARGETS ${programs})
endif()

if(NOT MISSIVE_MPI)
    set(unless_mpi PATTERN mpi*.h EXCLUDE)
endif()
install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN *.h ${unless_mpi})
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/missive)
if(EXISTS "${MPI_C_HEADER_DIR}/mpi.h")
    file(SHA1 ${MPI_C_HEADER_DIR}/mpi.h MSV_MPI_HEADER_HASH)
endif()
configure_file(cmake/missive-config.cmake.in missive-config.cmake @ONLY)
write_basic_package_version_file(missive-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT missive NAMESPACE missive:: FILE missive-targets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/missive-config.cmake ${PROJECT_BINARY_DIR}/missive-config-version.cmake
        DESTINATION ${package_folder})

# missive.pc carries the flags of the MPI that was used, so that a plain cc gives a matching program.
set(mpi_cflags "")
set(mpi_libs "")
if(MISSIVE_MPI)
    list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_cflags)
    list(JOIN mpi_cflags " " mpi_cflags)
    string(JOIN " " mpi_libs ${MPI_C_LINK_FLAGS} ${MPI_C_LIBRARIES})
endif()
configure_file(cmake/WritePkgConfig.cmake.in WritePkgConfig.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/WritePkgConfig.cmake)
install(FILES ${PROJECT_BINARY_DIR}/missive.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
