# The launcher gets two of the CPUs that the test may use: enough for a pair, but not for the job.
add_test(NAME mpi_crowded COMMAND sh -c [[
    cpus=$(taskset -cp $$ | sed 's/.*: //' | tr , '\n' | awk -F- '{ print $1; if ($2) print $1 + 1 }' | head -n 2)
    exec taskset -c "$(echo "$cpus" | paste -sd ,)" "$@"
]] sh ${MSV_LAUNCH} 4 $<TARGET_FILE:job_mpi_crowded>)
