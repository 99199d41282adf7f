# Building the project's own programs, and running them under CTest.

# They check the library's results against their own.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${MSV_IEEE_FLAGS}>" $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)

set(MSV_LAUNCH ${PROJECT_BINARY_DIR}/launch)
configure_file(${CMAKE_CURRENT_LIST_DIR}/launch.in ${MSV_LAUNCH} @ONLY
               FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                WORLD_EXECUTE)

# msv_add_program(TARGET SOURCE...): a program on the static library, which sees src/ and MSV_HAVE_MPI.
function(msv_add_program target)
    add_executable(${target} ${ARGN})
    target_link_libraries(${target} PRIVATE missive_static missive_private)
endfunction()

# msv_glob_sources(VARIABLE PATTERN...): the files that match. Those named mpi_* count only with MPI.
function(msv_glob_sources variable)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    if(NOT MISSIVE_MPI)
        list(FILTER sources EXCLUDE REGEX "/mpi_[^/]*$")
    endif()
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# msv_add_job(NAME name PROGRAM target-or-path
#             [RANKS n...]          a test "name.n" for each; 1 by default, and only 1 counts without MPI
#             [ENV NAME=value...] [ARGS argument...]
#             [STATUS n|FAILURE]    0 by default; FAILURE is any other, except that of a timeout
#             [MATCH regex...]      each must occur in standard output and error, taken together
#             [NO_MATCH regex...]   none may
#             [TIMEOUT seconds]     60 by default
#             [LABELS label...] [NEEDS_MPI])
# Each test runs in a folder of its own.
function(msv_add_job)
    cmake_parse_arguments(PARSE_ARGV 0 job NEEDS_MPI "NAME;PROGRAM;STATUS;TIMEOUT"
                          "RANKS;ENV;ARGS;MATCH;NO_MATCH;LABELS")
    if(DEFINED job_UNPARSED_ARGUMENTS OR NOT job_NAME OR NOT job_PROGRAM)
        message(FATAL_ERROR "msv_add_job needs NAME and PROGRAM, and does not know: ${job_UNPARSED_ARGUMENTS}")
    endif()
    if(NOT BUILD_TESTING OR (job_NEEDS_MPI AND NOT MISSIVE_MPI))
        return()
    endif()
    if(NOT DEFINED job_RANKS)
        set(job_RANKS 1)
    endif()
    if(NOT DEFINED job_STATUS)
        set(job_STATUS 0)
    endif()
    if(NOT DEFINED job_TIMEOUT)
        set(job_TIMEOUT 60)
    endif()
    if(TARGET ${job_PROGRAM})
        set(job_PROGRAM $<TARGET_FILE:${job_PROGRAM}>)
    endif()

    # Patterns travel in a file, where no shell or list syntax touches them.
    set(expectation "")
    foreach(field STATUS MATCH NO_MATCH)
        string(APPEND expectation "set(${field} [====[\n${job_${field}}]====])\n")
    endforeach()

    foreach(ranks IN LISTS job_RANKS)
        if(ranks GREATER 1 AND NOT MISSIVE_MPI)
            continue()
        endif()
        set(test ${job_NAME}.${ranks})
        set(folder ${PROJECT_BINARY_DIR}/jobs/${test})
        file(WRITE ${folder}/expectation.cmake "${expectation}")
        add_test(NAME ${test} WORKING_DIRECTORY ${folder}
                 COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/CheckJob.cmake --
                         ${MSV_LAUNCH} --timeout ${job_TIMEOUT} ${ranks} ${job_PROGRAM} ${job_ARGS})
        set_tests_properties(${test} PROPERTIES ENVIRONMENT "${job_ENV}" LABELS "${job_LABELS}")
    endforeach()
endfunction()
