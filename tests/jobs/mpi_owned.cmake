msv_add_job(NAME mpi_owned PROGRAM job_mpi_owned RANKS 3 TIMEOUT 120 ENV ${counts_own_blocks})
