msv_add_job(NAME grid.blocks PROGRAM job_blocks RANKS 24 ENV CMOCKA_TEST_ABORT=1 TIMEOUT 120)
