# Ranks that die, and ranks that are confined. The sanitizers do not work under such limits.
if(NOT MISSIVE_MPI OR MISSIVE_SANITIZE)
    return()
endif()

msv_add_test_program(fault_dying faults/dying.c)
msv_add_test_program(fault_confined faults/confined.c)
set(isolated ${CMAKE_CURRENT_LIST_DIR}/isolated)

foreach(how exit_0 exit_3 abort kill)
    set(folder ${PROJECT_BINARY_DIR}/jobs/faults.${how})
    file(MAKE_DIRECTORY ${folder})
    add_test(NAME faults.${how} WORKING_DIRECTORY ${folder}
             COMMAND ${isolated} shm ${CMAKE_CURRENT_LIST_DIR}/watch-death ${MSV_LAUNCH}
                     $<TARGET_FILE:fault_dying> ${how})
    set_tests_properties(faults.${how} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
endforeach()

add_test(NAME faults.small_shm COMMAND ${isolated} shm ${MSV_LAUNCH} 4 $<TARGET_FILE:fault_confined> small_shm)
set_tests_properties(faults.small_shm PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")

# confined_job(NAME PROGRAM ARGUMENT...). MPI gets the settings that it needs where it cannot read its peers.
function(confined_job name program)
    msv_add_job(NAME faults.${name} PROGRAM ${program} RANKS 3 ARGS ${ARGN} MATCH "all results were right"
                ENV OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_smsc=none UCX_TLS=self,sysv)
    set_tests_properties(faults.${name}.3 PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
endfunction()

foreach(case no_memfd no_pages undumpable out_of_reach two_users small_files)
    confined_job(${case}_on_one fault_confined ${case} last)
endforeach()
foreach(case no_memfd no_pages no_reading_peers full_shm other_user no_slots)
    confined_job(${case} fault_confined ${case})
endforeach()

msv_add_job(NAME faults.profile_says_why PROGRAM fault_confined RANKS 3 ARGS no_memfd last ENV MISSIVE_PROFILE=1
            MATCH "talked through MPI, since a rank could not make its shared memory")
set_tests_properties(faults.profile_says_why.3 PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")

# Open MPI's own shared memory takes ranks with equal process ids for one process.
confined_job(pid_namespaces ${isolated} pids $<TARGET_FILE:fault_confined> pid_namespaces)
confined_job(user_namespaces ${isolated} users $<TARGET_FILE:fault_confined> user_namespaces)
set_tests_properties(faults.pid_namespaces.3 PROPERTIES ENVIRONMENT
                     "OMPI_MCA_btl=self,tcp;OMPI_MCA_btl_tcp_if_include=lo;UCX_TLS=self,sysv")
