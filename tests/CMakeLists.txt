# unit/     one process and one program for each file
# ranks/    groups in one program, which runs at several rank counts on every transport
# jobs/     whole programs, which the .cmake files beside them launch and judge
# support/  what they share
# Any other folder registers its tests in a tests.cmake.

find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

# Tests spend their time in the library, and compile much faster so.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
    add_compile_options(-O1)
endif()

msv_glob_sources(sources support/*.c)
list(FILTER sources EXCLUDE REGEX "/(ranks|yield_when_idle)\\.c$")
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC missive_model PkgConfig::CMOCKA PkgConfig::MPFR)

# msv_add_test_program(TARGET SOURCE...): a program with cmocka, MPFR and support/.
function(msv_add_test_program target)
    add_executable(${target} ${ARGN})
    target_link_libraries(${target} PRIVATE test_support)
endfunction()

if(MISSIVE_MPI AND EXISTS "${MPI_C_HEADER_DIR}/mpi.h")
    file(STRINGS ${MPI_C_HEADER_DIR}/mpi.h is_mpich REGEX "^#define MPICH_VERSION ")
    if(is_mpich)
        add_library(yield_when_idle MODULE support/yield_when_idle.c)
        target_compile_definitions(yield_when_idle PRIVATE _GNU_SOURCE)
        target_link_libraries(yield_when_idle PRIVATE ${CMAKE_DL_LIBS})
        add_dependencies(test_support yield_when_idle)
    endif()
endif()

msv_glob_sources(sources unit/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    msv_add_test_program(unit_${name} ${source})
    if(name MATCHES "^mpi_")
        add_test(NAME unit.${name} COMMAND ${MSV_LAUNCH} 1 $<TARGET_FILE:unit_${name}>)
    else()
        add_test(NAME unit.${name} COMMAND unit_${name})
    endif()
    set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120
                         ENVIRONMENT "ASAN_OPTIONS=allocator_may_return_null=1")
endforeach()

msv_glob_sources(sources ranks/*.c)
if(sources)
    msv_add_test_program(rank_tests support/ranks.c ${sources})

    # msv_add_rank_tests(NAME RANKS n... [ENV ...] [ARGS pattern...])
    function(msv_add_rank_tests name)
        msv_add_job(NAME ranks.${name} PROGRAM rank_tests TIMEOUT 300 ${ARGN})
    endfunction()

    set(counts 1 2 3 4 7)
    msv_add_rank_tests(node RANKS ${counts})
    msv_add_rank_tests(mpi RANKS ${counts} NEEDS_MPI ENV MISSIVE_TRANSPORT=mpi)
    msv_add_rank_tests(nodes_of_2 RANKS ${counts} NEEDS_MPI ENV MISSIVE_NODE_SIZE=2)
    msv_add_rank_tests(tree RANKS 7 ENV MISSIVE_FAN_IN=2)
    msv_add_rank_tests(trees_on_nodes RANKS 7 NEEDS_MPI ENV MISSIVE_NODE_SIZE=4 MISSIVE_FAN_IN=2 ARGS collectives results)
    msv_add_rank_tests(mpi_collectives RANKS 4 ENV MISSIVE_COLLECTIVES=mpi MISSIVE_NODE_SIZE=2)
    msv_add_rank_tests(limits RANKS 3
                       ENV MISSIVE_NODE_SIZE=2 MISSIVE_SPLIT_BYTES=4096 MISSIVE_FIRST_SEQUENCE=4294967280)
endif()

msv_glob_sources(sources jobs/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    msv_add_test_program(job_${name} ${source})
endforeach()

# For a job that finds leaks through the allocator hook. LeakSanitizer would unwind the stack of each of its
# millions of allocations, to tell MPI's from Missive's.
set(counts_own_blocks LSAN_OPTIONS=detect_leaks=0:fast_unwind_on_malloc=1)

msv_glob_sources(scripts jobs/*.cmake */tests.cmake)
list(REMOVE_DUPLICATES scripts)
foreach(script IN LISTS scripts)
    include(${script})
endforeach()
