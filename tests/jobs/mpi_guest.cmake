function(guest_job scene)
    msv_add_job(NAME guest.${scene} PROGRAM job_mpi_guest ARGS ${scene} ${ARGN})
endfunction()

set(quiet MATCH "the callback ran" NO_MATCH missive: WARN)
guest_job(early RANKS 3 ENV MISSIVE_NODE_SIZE=2 ${quiet})
guest_job(after_all RANKS 2 ${quiet})
guest_job(first_use RANKS 3 ENV MISSIVE_NODE_SIZE=2 ${quiet})
guest_job(init RANKS 2 ${quiet})
guest_job(leak RANKS 2 ENV MISSIVE_TRANSPORT=mpi STATUS FAILURE
          MATCH "1 request on \"world\" was never waited for" "1 message on \"world\" was never received")
guest_job(too_late STATUS FAILURE MATCH "came after msv_finalize or MPI_Finalize")

guest_job(short RANKS 2 NO_MATCH missive:)
guest_job(collectives RANKS 3 ENV MISSIVE_COLLECTIVES=mpi MISSIVE_NODE_SIZE=2)
guest_job(funneled RANKS 2 STATUS FAILURE MATCH "queries passed" "thread level is funneled" NO_MATCH deadlock)
guest_job(serialized RANKS 2 STATUS FAILURE
          MATCH "queries passed" "another thread is in msv_recv[^\n]*thread level is serialized")
