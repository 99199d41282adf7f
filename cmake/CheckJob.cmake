# cmake -P CheckJob.cmake -- COMMAND...: runs the command, and holds its exit status and its output against
# expectation.cmake in the current folder.
cmake_minimum_required(VERSION 3.21)

include(${CMAKE_CURRENT_BINARY_DIR}/expectation.cmake)

set(command "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE 4 ${last})
    list(APPEND command "${CMAKE_ARGV${index}}")
endforeach()

execute_process(COMMAND ${command} INPUT_FILE /dev/null RESULT_VARIABLE status OUTPUT_VARIABLE output
                ERROR_VARIABLE output ECHO_OUTPUT_VARIABLE ECHO_ERROR_VARIABLE)

if(status EQUAL 124 OR status EQUAL 137)
    message(SEND_ERROR "The job ran out of time, or was killed.")
elseif(STATUS STREQUAL "FAILURE")
    if(status EQUAL 0)
        message(SEND_ERROR "The job should have failed.")
    endif()
elseif(NOT status EQUAL STATUS)
    message(SEND_ERROR "The job ended with status ${status}, not ${STATUS}.")
endif()

foreach(pattern IN LISTS MATCH)
    if(NOT output MATCHES "${pattern}")
        message(SEND_ERROR "The output lacks: ${pattern}")
    endif()
endforeach()

# A sanitizer's report must not pass for the failure that was expected.
foreach(pattern IN LISTS NO_MATCH ITEMS "ERROR: [A-Za-z]+Sanitizer" ": runtime error: ")
    if(output MATCHES "${pattern}")
        message(SEND_ERROR "The output should not hold: ${CMAKE_MATCH_0}")
    endif()
endforeach()
