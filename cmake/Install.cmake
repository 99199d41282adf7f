# What is installed: headers, the libraries, missive.pc, the CMake package, missive-run and missive-bench.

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

if(TARGET missive_mpi)
    # Relative, so that the prefix can be chosen later, or moved.
    file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    msv_write_runner(${PROJECT_BINARY_DIR}/installed/missive-run ${libraries})
    install(PROGRAMS ${PROJECT_BINARY_DIR}/installed/missive-run TYPE BIN)
    set_target_properties(missive_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${libraries})
    install(TARGETS missive_mpi EXPORT missive)
endif()

if(NOT MISSIVE_MPI)
    set(unless_mpi PATTERN mpi*.h EXCLUDE)
endif()
install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN *.h ${unless_mpi})
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/missive)
include(cmake/MpiHeader.cmake)
if(EXISTS "${MPI_C_HEADER_DIR}/mpi.h")
    missive_read_mpi_header(${MPI_C_HEADER_DIR} MSV_MPI_FAMILY MSV_MPI_HEADER_HASH)
endif()
# The same MPI's compilers for the other languages.
if(MPI_C_COMPILER MATCHES "^(.*/)mpicc([^/]*)$")
    set(MSV_MPI_CXX_COMPILER ${CMAKE_MATCH_1}mpicxx${CMAKE_MATCH_2})
    set(MSV_MPI_Fortran_COMPILER ${CMAKE_MATCH_1}mpif90${CMAKE_MATCH_2})
endif()
configure_file(cmake/missive-config.cmake.in missive-config.cmake @ONLY)
write_basic_package_version_file(missive-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT missive NAMESPACE missive:: FILE missive-targets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/missive-config.cmake ${PROJECT_BINARY_DIR}/missive-config-version.cmake
              cmake/MpiHeader.cmake DESTINATION ${package_folder})

# missive.pc carries the flags of the MPI that was used, so that a plain cc gives a matching program.
set(mpi_cflags "")
set(mpi_libs "")
if(MISSIVE_MPI)
    list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_cflags)
    list(JOIN mpi_cflags " " mpi_cflags)
    # CMake takes a library's path for a link option, and puts it before the objects that need it.
    list(TRANSFORM MPI_C_LIBRARIES REPLACE "^(.*)/lib([^/]+)\\.(so|a)$" "-L\\1 -l\\2" OUTPUT_VARIABLE mpi_libs)
    string(JOIN " " mpi_libs ${MPI_C_LINK_FLAGS} ${mpi_libs})
endif()
configure_file(cmake/WritePkgConfig.cmake.in WritePkgConfig.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/WritePkgConfig.cmake)
install(FILES ${PROJECT_BINARY_DIR}/missive.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
