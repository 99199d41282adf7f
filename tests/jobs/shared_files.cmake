target_link_options(job_shared_files PRIVATE LINKER:--wrap=pwrite,--wrap=fsync,--wrap=close,--wrap=rename)
msv_add_job(NAME npy.shared_files PROGRAM job_shared_files RANKS 1 3 ENV CMOCKA_TEST_ABORT=1)
