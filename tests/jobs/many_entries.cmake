set(many PROGRAM job_many_entries ENV CMOCKA_TEST_ABORT=1 ${counts_own_blocks})
msv_add_job(NAME many_entries.plans RANKS 2 ${many} ARGS plans)
msv_add_job(NAME many_entries.neighbours RANKS 1 2 ${many} ARGS neighbours)
msv_add_job(NAME many_entries.neighbours_mpi RANKS 2 ${many} MISSIVE_TRANSPORT=mpi ARGS neighbours)
