# libmissive, compiled once for its shared and its static form.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(ZLIB 1.2.9 REQUIRED)
set(MSV_SYSTEM_LIBRARIES Threads::Threads ZLIB::ZLIB m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src/*.c)
list(FILTER sources EXCLUDE REGEX "^src/dropin/")
if(MISSIVE_MPI)
    find_package(MPI 3.1 COMPONENTS C)
    if(NOT MPI_C_FOUND)
        message(FATAL_ERROR "No MPI of version 3.1 or later was found. Name one with -DMPI_HOME=PREFIX, "
                            "or build for one rank with -DMISSIVE_MPI=OFF.")
    endif()
    set(MSV_MPI_LIBRARY MPI::MPI_C)
    set(MSV_MPIEXEC ${MPIEXEC_EXECUTABLE})
    list(FILTER sources EXCLUDE REGEX "^src/transport/self/")
else()
    set(MSV_MPI_LIBRARY "")
    list(FILTER sources EXCLUDE REGEX "^src/transport/mpi/")
endif()

# What the project's own code, and no user's, is compiled with.
add_library(missive_private INTERFACE)
target_compile_definitions(missive_private INTERFACE _GNU_SOURCE MSV_HAVE_MPI=$<BOOL:${MISSIVE_MPI}>)
if(MISSIVE_SANITIZE OR CMAKE_C_FLAGS MATCHES "-fsanitize=")
    target_compile_definitions(missive_private INTERFACE MSV_ASSERTIONS)
endif()
target_include_directories(missive_private INTERFACE include src)
target_link_libraries(missive_private INTERFACE ${MSV_MPI_LIBRARY} ${MSV_SYSTEM_LIBRARIES})

add_library(missive_objects OBJECT ${sources})
target_link_libraries(missive_objects PRIVATE missive_private)
# A parent project that names no build type still gets a fast library.
target_compile_options(missive_objects PRIVATE -fno-semantic-interposition $<$<CONFIG:>:-O3>)
# A source's own options come last, after any that a parent project passes on.
set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${MSV_IEEE_FLAGS})
# Link-time optimisation could compile the kernels again, under the flags of their callers.
set(kernel_sources ${sources})
list(FILTER kernel_sources INCLUDE REGEX "src/data/")
set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-lto)
# Outside the kernels, merging neighbouring words makes loads wait for the separate stores before them.
set(control_sources ${sources})
list(REMOVE_ITEM control_sources ${kernel_sources})
set_property(SOURCE ${control_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
# GCC clears and copies small structs with string instructions, which take longer to start than libc to finish.
set(string_options "")
msv_append_if_known(string_options -mstringop-strategy=libcall)
target_compile_options(missive_objects PRIVATE ${string_options})
set_target_properties(missive_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(missive SHARED $<TARGET_OBJECTS:missive_objects>)
add_library(missive_static STATIC $<TARGET_OBJECTS:missive_objects>)
foreach(library missive missive_static)
    add_library(missive::${library} ALIAS ${library})
    set_target_properties(${library} PROPERTIES OUTPUT_NAME missive)
    # CMake fails on a C feature in a folder where C is not enabled.
    target_compile_features(${library} INTERFACE $<$<BOOL:$<C_COMPILER_ID>>:c_std_11>)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    # The installed package adds MPI itself, in a language that the project has.
    target_link_libraries(${library} PUBLIC $<BUILD_INTERFACE:${MSV_MPI_LIBRARY}> PRIVATE ${MSV_SYSTEM_LIBRARIES})
endforeach()

# Linked with -ffast-math or -Ofast, a library makes every process that loads it flush subnormals. What its last
# dependency asks for comes last on the command line, and so undoes those.
set(link_flags -O3 -fno-fast-math -fno-unsafe-math-optimizations)
msv_append_if_known(link_flags -mno-daz-ftz)
add_library(missive_keep_subnormals INTERFACE IMPORTED)
target_link_libraries(missive_keep_subnormals INTERFACE ${link_flags})
target_link_libraries(missive PRIVATE missive_keep_subnormals)

# The library leaves an exit handler, so it must stay loaded.
target_link_options(missive PRIVATE LINKER:-z,nodelete)

# Before 1.0, each minor release may change the binary interface.
set_target_properties(missive PROPERTIES VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
