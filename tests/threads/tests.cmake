# With MPI, threads within ranks.
if(MISSIVE_MPI)
    find_package(OpenMP REQUIRED COMPONENTS C)
    msv_add_test_program(openmp_test threads/openmp.c)
    target_link_libraries(openmp_test PRIVATE OpenMP::OpenMP_C)
    set(openmp PROGRAM openmp_test RANKS 3 ENV OMP_WAIT_POLICY=passive)
    msv_add_job(NAME openmp.node ${openmp} MATCH "right on node\n")
    msv_add_job(NAME openmp.mpi ${openmp} MISSIVE_TRANSPORT=mpi MATCH "right on mpi")
    msv_add_job(NAME openmp.nodes_of_2 ${openmp} MISSIVE_NODE_SIZE=2 MATCH "right on node\\+mpi")
    return()
endif()

# Without it, ranks as threads. tests/threads/run builds that with ThreadSanitizer.
msv_add_program(thread_tests threads/protocols.c threads/team.c support/arenas.c support/workload.c)
target_include_directories(thread_tests PRIVATE .)
target_link_libraries(thread_tests PRIVATE missive_model)
set(wrapped msv_net_dup msv_net_split msv_net_allgather msv_net_allreduce_or)

# thread_job(NAME PROGRAM THREADS [SETTING...])
function(thread_job name program threads)
    msv_add_job(NAME threads.${name} PROGRAM thread_tests ARGS ${program} ${threads} ENV ${ARGN}
                MATCH "all results were right" NO_MATCH ThreadSanitizer)
endfunction()

set(wrapping MISSIVE_FIRST_SEQUENCE=4294967280)
thread_job(group_of_2 group 2)
thread_job(group_of_4 group 4 ${wrapping})
thread_job(group_as_tree group 7 MISSIVE_FAN_IN=2)
thread_job(group_checked group 3 MISSIVE_CHECK=1)
thread_job(rings rings 3 ${wrapping})
thread_job(ring_space ring_space 40 ${wrapping})
thread_job(streams streams 3)
thread_job(streams_in_lockstep streams 5 MISSIVE_FAN_IN=2)
thread_job(folds_of_2 folds 2)
thread_job(folds_of_4 folds 4 MISSIVE_FAN_IN=2)
thread_job(slots slots 3)
thread_job(slow_rank slow_rank 4)
thread_job(slow_rank_in_tree slow_rank 5 MISSIVE_FAN_IN=2)
thread_job(absent_of_2 absent 2)
thread_job(absent_in_tree absent 4 MISSIVE_FAN_IN=2)
thread_job(leavers leavers 3 ${wrapping})
thread_job(leavers_in_tree leavers 4 MISSIVE_FAN_IN=2)
thread_job(sleepers sleepers 3)
thread_job(multiple multiple 3)
msv_add_job(NAME threads.deadlock PROGRAM thread_tests ARGS deadlock 4 STATUS FAILURE
            MATCH "deadlock: 4 ranks wait for each other" NO_MATCH ThreadSanitizer)

if(CMAKE_C_FLAGS MATCHES "-fsanitize=thread")
    target_sources(thread_tests PRIVATE threads/weaken.c threads/counts.c)
    target_compile_definitions(thread_tests PRIVATE COUNTS_WORK)
    list(APPEND wrapped msv_arena_make __tsan_atomic32_fetch_sub __tsan_atomic32_load __tsan_atomic64_load
                        __tsan_atomic32_store __tsan_atomic64_store __tsan_atomic32_fetch_add
                        memcpy memmove msv_kernel_for msv_watch_idle)
    set(fields round left_round ring_sequence ring_consumed written consumed released arrivals readers)
    set(programs group leavers rings rings streams streams folds folds slots)
    foreach(field program IN ZIP_LISTS fields programs)
        foreach(order release acquire)
            msv_add_job(NAME threads.weakened_${order}_of_${field} PROGRAM thread_tests ARGS ${program} 3
                        ENV TEST_WEAKEN=${order}:${field} TSAN_OPTIONS=halt_on_error=1:symbolize=0
                        STATUS FAILURE MATCH "ThreadSanitizer: data race")
        endforeach()
    endforeach()
    foreach(order release acquire)
        msv_add_job(NAME threads.weakened_${order}_of_relayed PROGRAM thread_tests ARGS group 7
                    ENV TEST_WEAKEN=${order}:relayed TSAN_OPTIONS=halt_on_error=1:symbolize=0 MISSIVE_FAN_IN=2
                    STATUS FAILURE MATCH "ThreadSanitizer: data race")
    endforeach()
    foreach(ranks 4 16 64 256)
        thread_job(work_at_${ranks} work ${ranks} MISSIVE_PROGRESS=off MISSIVE_WAIT=yield TIMEOUT 200)
    endforeach()
else()
    thread_job(bound_at_256 bound 256)
endif()

list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(thread_tests PRIVATE ${wrapped})
