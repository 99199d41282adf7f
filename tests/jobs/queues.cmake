msv_add_job(NAME queues.node PROGRAM job_queues RANKS 2 ENV ${counts_own_blocks})
msv_add_job(NAME queues.mpi PROGRAM job_queues RANKS 2 ENV ${counts_own_blocks} MISSIVE_TRANSPORT=mpi)
