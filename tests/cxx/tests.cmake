# What only C++ has: containers, temporaries, types with commas, owning handles and exceptions.

msv_add_test_program(cxx_containers ${CMAKE_CURRENT_LIST_DIR}/containers.cpp)
msv_add_job(NAME cxx.containers PROGRAM cxx_containers RANKS 1 3)
msv_add_job(NAME cxx.containers_checked PROGRAM cxx_containers RANKS 3 ENV MISSIVE_NODE_SIZE=2 MISSIVE_CHECK=1)

msv_add_test_program(cxx_owned ${CMAKE_CURRENT_LIST_DIR}/owned.cpp)
set(survivable handles all_throw one_throws one_throws_in_a_run)
msv_add_job(NAME cxx.owned PROGRAM cxx_owned RANKS 1 3 ARGS ${survivable} MATCH survived)
msv_add_job(NAME cxx.owned_checked PROGRAM cxx_owned RANKS 3 ARGS ${survivable} MATCH survived
            ENV MISSIVE_NODE_SIZE=2 MISSIVE_CHECK=1)
msv_add_job(NAME cxx.peers_go_on PROGRAM cxx_owned RANKS 3 ARGS peers_go_on NEEDS_MPI
            STATUS FAILURE MATCH "caught: bad cell" NO_MATCH survived)
msv_add_job(NAME cxx.peers_never_begin PROGRAM cxx_owned RANKS 2 ARGS peers_never_begin NEEDS_MPI
            ENV MISSIVE_WAIT_NOTICE=1 STATUS FAILURE NO_MATCH survived
            MATCH "an exception came between msv_plan_begin at [^\n]*owned\\.cpp:[0-9]+ and its end")
msv_add_job(NAME cxx.peers_reduce PROGRAM cxx_owned RANKS 3 ARGS peers_reduce NEEDS_MPI STATUS FAILURE
            MATCH "ranks disagree" "msv_comm_dispose[^\n]* at [^\n]*owned\\.cpp" NO_MATCH survived)
msv_add_job(NAME cxx.request_is_left PROGRAM cxx_owned RANKS 2 ARGS request_is_left NEEDS_MPI STATUS FAILURE
            MATCH "never waited for" "msv_irecv at [^\n]*owned\\.cpp" NO_MATCH survived)
