msv_add_job(NAME npz.kept PROGRAM job_kept_checkpoint RANKS 1 4 ARGS ${CMAKE_CURRENT_LIST_DIR}/checkpoint-0.1.npz
            ENV CMOCKA_TEST_ABORT=1)
