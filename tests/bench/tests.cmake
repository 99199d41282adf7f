# missive-bench runs and verifies. Nothing here depends on how fast it is.
if(NOT TARGET missive-bench)
    return()
endif()

# CMake takes -N and -P for itself, so these are spelt out here.
set(header "group,case,ranks,bytes,rival,rival_us,missive_us,ratio\n")
set(time "[0-9]+\\.[0-9]+")
msv_add_job(NAME bench.compare PROGRAM missive-bench RANKS 1 2 ARGS compare --quick --csv TIMEOUT 120
            MATCH "${header}" "\nsmall,allreduce,[12],64,[^\n]*,${time}," "\nstrided-hand,blocks of 8 B,[12],1024,"
                  "\nrooted,scan,[12],4096," "\nskew,halo after 0 to 150 us," "\noverlap,halo on all ranks,"
                  "\nqueues,100 unexpected shuffled," "\nrate,window both ways,"
                  "# cpu: [^\n]" "# commit: [^\n]")
msv_add_job(NAME bench.compare_touch PROGRAM missive-bench RANKS 3 ARGS compare --quick --touch TIMEOUT 120
            MATCH "# small: geometric mean ${time}x over 19 rows" "# apps: geometric mean")
msv_add_job(NAME bench.sweeps PROGRAM missive-bench RANKS 1 2 ARGS all -S 1 -E 40K -M 33 --iterations 2 --parameter 4
            MATCH "# bench: missive_bench_allreduce begin\n#[^\n]*\n1\t[^#]*\n35937\t[^#]*# bench: missive_bench_allreduce end")
msv_add_job(NAME bench.lengths PROGRAM missive-bench RANKS 2 ARGS noncontig -E 20 --iterations 1 --only missive
            MATCH "noncontig%4 begin\n#[^\n]*\n0\t[^\n]*\t4\n1\t[^\n]*\n2\t[^\n]*\n3\t[^\n]*\n4\t[^\n]*\n5\t[^\n]*\n7\t[^\n]*\n9\t[^\n]*\n12\t[^\n]*\n16\t[^\n]*\n# bench"
                  "# bench: missive_bench_noncontig begin\n# bench: missive_bench_noncontig%4 begin"
                  "noncontig%1024 end\n# bench: missive_bench_noncontig end"
            NO_MATCH "mpi_bench" "%2048" "length 1 of")
# Each library's sections lie within a label of their own.
msv_add_job(NAME bench.loads PROGRAM missive-bench RANKS 2 ARGS overlap_bidir -S 9 -E 9 --iterations 1
            MATCH "# bench: mpi_bench_overlap_bidir begin\n# bench: mpi_bench_overlap_bidir%0 begin\n#[^\n]*parameter\n9\t[^\n]*\t0\n"
                  "%5 end\n[^\n]*%8 begin\n#[^\n]*overlap\n9\t[^\n]*\t8\t-?${time}\n"
                  "mpi_bench_overlap_bidir%15189 end\n# bench: mpi_bench_overlap_bidir end\n# bench: missive_bench_overlap_bidir begin"
                  "missive_bench_overlap_bidir%15189 end\n# bench: missive_bench_overlap_bidir end")
foreach(benchmark thread_NtoN thread_1toN)
    msv_add_job(NAME bench.${benchmark} PROGRAM missive-bench RANKS 2
                ARGS ${benchmark} -S 200 -E 200K -M 1024 --iterations 2 --parameter 3
                MATCH "missive_bench_${benchmark}%3 begin\n#[^\n]*\n200\t[^\n]*\t3\n204800\t")
endforeach()
msv_add_job(NAME bench.info PROGRAM missive-bench ENV MISSIVE_SIMD=Portable MISSIVE_FAN_IN=4 ARGS info
            MATCH "kernels +portable\n" "MISSIVE_SIMD=portable\n[^\n]*\n +default auto" "MISSIVE_FAN_IN=4\n")
if(MISSIVE_MPI)
    msv_add_job(NAME bench.sleepers PROGRAM missive-bench RANKS 11 ARGS compare --sleepers --quick --csv
                MATCH "\npingpong,contiguous,11,8," "\nrate,window both ways,11,")
    msv_add_job(NAME bench.info_says_why PROGRAM missive-bench RANKS 2 ENV MISSIVE_TRANSPORT=mpi ARGS info
                MATCH "node path +off, since MISSIVE_TRANSPORT=mpi is set\n")
endif()

# `script` gives the launcher a terminal.
add_test(NAME bench.progress
         COMMAND script -qec "'${MSV_LAUNCH}' 1 '$<TARGET_FILE:missive-bench>' bcast -E 1 >/dev/null" /dev/null)
set_tests_properties(bench.progress PROPERTIES PASS_REGULAR_EXPRESSION "bcast: length 1 of 1")

# One line, once.
set(twice "missive-bench: .*missive-bench: ")
msv_add_job(NAME bench.bad_flag PROGRAM missive-bench RANKS 2 ARGS sendrecv -E 4X STATUS 2
            MATCH "missive-bench: -E or --end needs a whole number[^\n]* not '4X'\n" NO_MATCH "${twice}")
msv_add_job(NAME bench.bad_ranks PROGRAM missive-bench RANKS 3 ARGS bidir STATUS 2
            MATCH "bidir runs on pairs of ranks, and this job has 3" NO_MATCH "${twice}")

msv_add_program(bench_with_faults ${CMAKE_CURRENT_LIST_DIR}/faults.c)
target_link_libraries(bench_with_faults PRIVATE bench_objects)
foreach(function time barrier_at recv_at bcast_at alltoall_at scan_at)
    target_link_options(bench_with_faults PRIVATE LINKER:--wrap=msv_${function})
endforeach()

set(wrong "Missive left wrong data on rank 1")
msv_add_job(NAME bench.wrong_data PROGRAM bench_with_faults RANKS 2 STATUS 1
            ARGS compare --quick --csv -r "(bcast|alltoall|scan|allgather|contiguous|of 8 B) (8|1024)$" small
                 operations pingpong strided
            MATCH "'small bcast 8': ${wrong}" "'small alltoall 1024': ${wrong}" "'operations scan 8': ${wrong}"
                  "'pingpong contiguous 8': ${wrong}" "'strided blocks of 8 B 1024': ${wrong}" "small,allgather"
            NO_MATCH "small,bcast" "MPI[^\n]* left wrong")
# With stale data, or with what --touch writes or reads spoilt, no row with a rival may be printed.
foreach(function measure rewrite read touch_rows)
    target_link_options(bench_with_faults PRIVATE LINKER:--wrap=bench_${function})
endforeach()
set(groups halo halo-rest fields sparse sparse-large ghost ghost-rest redistribute tiles exchanges batch string pack
           rooted skew overlap queues rate)
set(more_stale batch-mixed exact exact-dot small large variable nonblocking pingpong strided-hand)
set(more_write batch-mixed exact exact-dot)
foreach(fault stale write read)
    list(TRANSFORM groups REPLACE ".+" "'\\0 [^\n]*': Missive left wrong data" OUTPUT_VARIABLE complaints)
    msv_add_job(NAME bench.spoilt_${fault} PROGRAM bench_with_faults RANKS 2 ENV FAULT=${fault} STATUS 1
                ARGS compare --quick --csv --touch ${groups} ${more_${fault}}
                MATCH ${complaints} NO_MATCH ",2,[1-9][0-9]*,[^,]")
endforeach()
msv_add_job(NAME bench.spoilt_slow PROGRAM bench_with_faults RANKS 2 ENV FAULT=stale STATUS 1
            ARGS compare --csv -r "10000 posted test_all" queues MATCH "left wrong data on rank 1" NO_MATCH "queues,")
msv_add_job(NAME bench.wrong_sweep PROGRAM bench_with_faults RANKS 2 STATUS 1 ARGS send_overhead -E 9 --iterations 1
            MATCH "send_overhead of 1 bytes through missive left wrong data on rank 1" NO_MATCH "\n1\t")
msv_add_job(NAME bench.ratios PROGRAM bench_with_faults RANKS 2 ARGS compare --csv simulated
            MATCH "simulated,second rival,2,1,fast,4.0000,2.0000,2.000\n"
                  "simulated,two legs,2,2,fast,8.0000,1.0000,8.000\n" "simulated,slow,2,3,fast,16.0000,2.0000,8.000\n"
                  "geometric mean 5.04x over 3 rows")
msv_add_job(NAME bench.statistics PROGRAM bench_with_faults RANKS 2 ARGS ramp -S 1M -E 1M --iterations 11
            MATCH "\n1048576\t1000.000\t1048.576\t1000.000\t6000.000\t3000.000\t8000.000\t2000.000\t10000.000\t6000.000\t11000.000\n")
msv_add_job(NAME bench.overlap PROGRAM bench_with_faults RANKS 2 ARGS known_overlap -E 0 --iterations 3 --csv
            MATCH "mpi,[^\n]*,250,1.000," "mpi,[^\n]*,4000,1.000," "missive,[^\n]*,250,-?0.000,"
                  "missive,[^\n]*,4000,-?0.000,")

add_test(NAME bench.merge COMMAND ${CMAKE_CURRENT_LIST_DIR}/merge.sh ${PROJECT_BINARY_DIR})
set_tests_properties(bench.merge PROPERTIES TIMEOUT 120)
msv_add_job(NAME bench.less_barrier PROGRAM bench_with_faults RANKS 2 ARGS known_bcast -E 0 --iterations 3 --csv
            MATCH "known_bcast,missive,0,1000.000,0.000,0.000,1000.000,")

add_test(NAME bench.report
         COMMAND ${CMAKE_CURRENT_LIST_DIR}/report.sh $<TARGET_FILE:missive-bench> ${MSV_LAUNCH})
