# The model, which `missive-bench verify` and the tests share.
msv_glob_sources(sources model/*.c)
add_library(missive_model STATIC ${sources})
target_include_directories(missive_model PUBLIC .)
target_link_libraries(missive_model PUBLIC missive_static missive_private m)

set(passed MATCH "no wrong byte")
set(soak TIMEOUT 20 PROGRAM missive-bench ARGS verify --seconds 1)
msv_add_job(NAME soak.node RANKS 1 2 5 ${soak} --seed 1 ${passed})
msv_add_job(NAME soak.mpi RANKS 3 ENV MISSIVE_TRANSPORT=mpi ${soak} --seed 2 ${passed})
msv_add_job(NAME soak.nodes_of_3 RANKS 5 ${soak} --seed 3 ${passed}
            ENV MISSIVE_NODE_SIZE=3 MISSIVE_FAN_IN=2 MISSIVE_FIRST_SEQUENCE=4294967000)
msv_add_job(NAME soak.huge_scaled_down RANKS 1 3 ENV MISSIVE_TRANSPORT=mpi MISSIVE_SPLIT_BYTES=524288
            PROGRAM missive-bench ARGS verify --huge 1M MATCH "message[^\n]*right" NO_MATCH WRONG)

# That program spoils one byte of what some calls deliver.
msv_add_job(NAME soak.finds_a_fault PROGRAM ${PROJECT_BINARY_DIR}/tests/bench_with_faults ARGS verify --seed 7 --burst 0
            STATUS FAILURE MATCH "verify FAILED at step [0-9]+ of --seed 7 " "the destination (is wrong|was written)"
            NO_MATCH "no wrong byte")
