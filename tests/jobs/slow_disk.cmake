foreach(name disk_open disk_close disk_read disk_write disk_sync disk_write_back disk_resolve disk_unreplaced
             temporary_create temporary_commit temporary_discard)
    target_link_options(job_slow_disk PRIVATE LINKER:--wrap=msv_${name})
endforeach()
msv_add_job(NAME npy.slow_disk PROGRAM job_slow_disk RANKS 1 2 ENV CMOCKA_TEST_ABORT=1)
