# libmissive-mpi, which serves the MPI calls of a program that knows nothing of Missive, and missive-run.

find_path(MSV_LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(MSV_LIBDW dw)
if(NOT MSV_LIBDW_INCLUDE_DIR OR NOT MSV_LIBDW)
    message(WARNING "missive-run is left out, since it needs elfutils' libdw (Debian's libdw-dev). "
                    "-DMISSIVE_DROP_IN=OFF leaves it out in silence.")
    return()
endif()

# It has a copy of the library to itself, whose transport is compiled again to call the MPI below.
file(GLOB_RECURSE own_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src/dropin/*.c)
set(transport_sources ${sources})
list(FILTER transport_sources INCLUDE REGEX "^src/transport/mpi/")
add_library(missive_mpi_transport OBJECT ${transport_sources})
target_compile_options(missive_mpi_transport PRIVATE -include dropin/frame/transport_calls.h)
add_library(missive_mpi SHARED ${own_sources} $<TARGET_OBJECTS:missive_mpi_transport>
            "$<FILTER:$<TARGET_OBJECTS:missive_objects>,EXCLUDE,/src/(pattern|transport/(mpi/|disk))>")
add_library(missive::mpi ALIAS missive_mpi)
add_dependencies(missive_mpi missive_objects)
set_property(SOURCE ${own_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
foreach(target missive_mpi missive_mpi_transport)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:missive_private>)
    target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:missive_objects,COMPILE_OPTIONS>)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endforeach()
target_include_directories(missive_mpi SYSTEM PRIVATE ${MSV_LIBDW_INCLUDE_DIR})
target_link_libraries(missive_mpi PRIVATE ${MSV_LIBDW} ${CMAKE_DL_LIBS} missive_keep_subnormals)

set(exports ${PROJECT_BINARY_DIR}/missive-mpi.map)
file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: MPI_*; PMPI_*; local: *; };\n")
target_link_options(missive_mpi PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
# Its interface is MPI's, so it has no version of its own.
set_target_properties(missive_mpi PROPERTIES OUTPUT_NAME missive-mpi EXPORT_NAME mpi)

# msv_write_runner(FILE FOLDER): missive-run, for a library in that folder, as seen from the script's own.
function(msv_write_runner file MSV_RUNNER_LIBRARY_FOLDER)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/missive-run.in ${file} @ONLY
                   FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                    WORLD_EXECUTE)
endfunction()

set(MSV_RUN ${PROJECT_BINARY_DIR}/missive-run)
msv_write_runner(${MSV_RUN} .)
