# Deadlocks, long waits, changed buffers and leaks.

set(stuck "at [^\n]*stuck\\.c:[0-9]+")
set(slow "at [^\n]*slow\\.c:[0-9]+")

# ---- Deadlocks. The program says "still waiting" after the two seconds that are promised. ----

function(deadlock_job name)
    msv_add_job(NAME diagnosis.${name} PROGRAM job_stuck STATUS FAILURE NO_MATCH "still waiting" "rank 8:" ${ARGN})
endfunction()

deadlock_job(itself ARGS receive_first
             MATCH "deadlock: rank 0 waits for itself\n  rank 0: msv_recv ${stuck} waits for a message with tag 7")
deadlock_job(send_first RANKS 2 ENV MISSIVE_CHECK=1 ARGS send_first
             MATCH "deadlock: 2 ranks wait for each other" "rank 0: msv_send ${stuck} waits for rank 1 to receive"
                   "rank 1: msv_send ${stuck} waits for rank 0 to receive")
deadlock_job(circle RANKS 9 ARGS circle
             MATCH "rank 0: msv_wait_all ${stuck} waits for [^\n]*tag 3 from rank 1 \\(msv_irecv ${stuck}\\)"
                   "rank 1: msv_send ${stuck} waits for rank 2 to receive a message with tag 4"
                   "rank 2: msv_probe ${stuck} waits for a message with tag 0 from rank 3"
                   "rank 3: msv_wait_any ${stuck} waits for [^\n]*, or for rank 4 to receive [^\n]* on \"copy\""
                   "rank 4: msv_barrier ${stuck} waits for rank 5 to join collective 1 of \"barrier\""
                   "rank 5: msv_recv ${stuck} waits for a message from any rank on \"anybody\""
                   "rank 6: msv_plan_run ${stuck} waits for a message from rank 0"
                   "rank 7: msv_finalize ${stuck} waits for rank")
deadlock_job(tree RANKS 4 ENV MISSIVE_FAN_IN=2 ARGS skip_a_barrier
             MATCH "rank 0: msv_barrier ${stuck} waits for rank 3 to join collective 1 of \"world\""
                   "rank 3: msv_ssend ${stuck} waits for rank 0 to receive")

# ---- Waits that are only long ----

msv_add_job(NAME diagnosis.slow PROGRAM job_slow RANKS 4
            ARGS any_source wait_any queued_collective stopped_rank moving_data raw_mpi NO_MATCH missive:)
msv_add_job(NAME diagnosis.slow_node PROGRAM job_slow RANKS 4 ENV MISSIVE_NODE_SIZE=3
            ARGS any_source NO_MATCH missive:)
msv_add_job(NAME diagnosis.threads PROGRAM job_slow RANKS 2 ARGS threads NO_MATCH missive:)

msv_add_job(NAME diagnosis.notices PROGRAM job_slow RANKS 6 ENV MISSIVE_WAIT_NOTICE=1 MISSIVE_NODE_SIZE=5
            MISSIVE_PROGRESS=off
            ARGS notices
            MATCH "rank 1 has waited for 1 s, and goes on waiting\n  rank 1: msv_recv ${slow} waits for rank 0 to"
                  "under way\n  rank 0 is outside Missive with a request pending"
                  "rank 2: msv_barrier ${slow} waits for rank 0 to join collective 1 of \"some\""
                  "rank 5: msv_send ${slow} waits for [^\n]*rank 4[^\n]*\n  rank 4 may be outside Missive"
            NO_MATCH deadlock "rank 1 has waited.*rank 1 has waited" "rank [04] has waited")

# ---- MISSIVE_CHECK ----

msv_add_job(NAME diagnosis.changed PROGRAM job_changed RANKS 1 3 ENV MISSIVE_CHECK=1 MISSIVE_NODE_SIZE=2)

# ---- Ending too early ----

msv_add_job(NAME diagnosis.skip_and_finalize PROGRAM job_stuck RANKS 3 ENV MISSIVE_NODE_SIZE=2
            ARGS skip_and_finalize STATUS FAILURE
            MATCH "ranks disagree" "rank 0: msv_sum[^\n]* ${stuck}" "rank 2: msv_finalize[^\n]* ${stuck}")
msv_add_job(NAME diagnosis.leak PROGRAM job_stuck RANKS 2 ARGS leave_a_request STATUS FAILURE
            MATCH "1 request on \"world\" was never waited for\n  rank 1: msv_irecv ${stuck}")
msv_add_job(NAME diagnosis.exit_early PROGRAM job_stuck ARGS leave_a_request leave_a_message exit_early
            STATUS FAILURE
            MATCH "rank 0 exits without msv_finalize\n  rank 0: msv_init ${stuck}" "rank 0: msv_irecv ${stuck}"
                  "rank 0: sent 1 x double with tag 5 ${stuck}")
if(NOT MISSIVE_MPI)
    msv_add_job(NAME diagnosis.threads PROGRAM job_slow ARGS threads NO_MATCH missive:)
    msv_add_job(NAME diagnosis.exit_failing PROGRAM job_stuck ARGS exit_failing STATUS 5 NO_MATCH missive:)
endif()

# ---- Another MPI's launcher ----

foreach(launcher openmpi mpich)
    find_program(MSV_MPIEXEC_${launcher} mpiexec.${launcher})
    if(NOT MSV_MPIEXEC_${launcher})
        continue()
    endif()
    file(REAL_PATH ${MSV_MPIEXEC_${launcher}} theirs)
    set(ours "")
    if(MISSIVE_MPI)
        file(REAL_PATH ${MSV_MPIEXEC} ours)
    endif()
    if(NOT theirs STREQUAL ours)
        add_test(NAME diagnosis.launcher.${launcher}
                 COMMAND ${CMAKE_CURRENT_LIST_DIR}/wrong_launcher.sh ${MSV_MPIEXEC_${launcher}}
                         $<TARGET_FILE:job_stuck>)
    endif()
endforeach()
