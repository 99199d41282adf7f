function(leaving_job name)
    msv_add_job(NAME leaving.${name} PROGRAM job_leaving ${ARGN})
endfunction()

set(both_sites STATUS FAILURE NO_MATCH "not so" MATCH "usual\\.c:11" "odd\\.c:22")
foreach(scene roots two_roots counts types operations freeing)
    leaving_job(${scene}.node RANKS 2 ARGS ${scene} ${both_sites} disagree)
    leaving_job(${scene}.tree RANKS 4 ENV MISSIVE_FAN_IN=2 ARGS ${scene} ${both_sites} disagree)
    leaving_job(${scene}.nodes RANKS 4 ENV MISSIVE_NODE_SIZE=2 ARGS ${scene} ${both_sites} disagree)
endforeach()

leaving_job(overtaking RANKS 2 ENV MISSIVE_CHECK=1 ARGS overtaking ${both_sites} deadlock)
leaving_job(finalizing RANKS 2 ENV MISSIVE_TRANSPORT=mpi ARGS finalizing STATUS FAILURE
            MATCH deadlock "rank 1: msv_recv at odd\\.c:22" "rank 0: msv_finalize at [^\n]*leaving\\.c")
leaving_job(many RANKS 2 ENV ${counts_own_blocks} ARGS many left_to_finalize NO_MATCH missive:)
leaving_job(left_to_finalize RANKS 2 ENV MISSIVE_TRANSPORT=mpi ARGS left_to_finalize NO_MATCH missive:)
