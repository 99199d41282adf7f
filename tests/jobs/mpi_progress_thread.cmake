function(progress_job name)
    msv_add_job(NAME progress.${name} PROGRAM job_mpi_progress_thread RANKS 2 ${ARGN})
endfunction()

progress_job(node ARGS idle allocator own_operator rounding signals forks ENV ${counts_own_blocks} NO_MATCH missive:)
progress_job(multiple ARGS idle allocator own_operator rounding
             ENV TEST_THREADS_MULTIPLE=1 MISSIVE_TRANSPORT=mpi NO_MATCH missive:)
progress_job(off ARGS no_thread ENV MISSIVE_PROGRESS=off)
progress_job(notice ARGS stuck_between_nodes ENV MISSIVE_TRANSPORT=mpi
             MATCH "rank 0 has waited for 4 s" "rank 1 may be outside Missive" MPI_THREAD_MULTIPLE)

target_link_libraries(job_mpi_unloading PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(job_mpi_unloading missive)
msv_add_job(NAME progress.unloading PROGRAM job_mpi_unloading RANKS 2 ARGS $<TARGET_FILE:missive>)
