# One job for each kind of error. The rank tests make every variant, with errors returned.

# fatal_job(MISTAKE RANKS SETTING PATTERN...)
function(fatal_job mistake ranks setting)
    if(NOT MISSIVE_MPI AND NOT mistake MATCHES "^(other_|starved)")
        set(ranks 1)
    endif()
    msv_add_job(NAME fatal.${mistake} PROGRAM job_fatal RANKS ${ranks} ENV ${setting} ARGS ${mistake}
                STATUS FAILURE MATCH "missive: " ${ARGN} NO_MATCH survived)
endfunction()

set(node MISSIVE_TRANSPORT=auto)
set(mpi MISSIVE_TRANSPORT=mpi)
set(nodes MISSIVE_NODE_SIZE=2)
set(model_site "at [^\n]*model/[a-z]+\\.c:[0-9]+")
set(own_site "at [^\n]*fatal\\.c:[0-9]+")

fatal_job(root_too_high 2 ${node} "root [12]" "msv_i?bcast[^\n]* ${model_site}")
fatal_job(too_small 2 ${mpi} " 9[^0-9]" " 10[^0-9]" ${model_site})
fatal_job(types_differ 2 ${node} float int ${model_site})
fatal_job(overlap 3 ${nodes} overlap ${model_site})
fatal_job(overflow 2 ${node} 9223372036854775807 ${model_site})
fatal_job(no_memory 2 ${node} memory "msv_allgather[^\n]* ${own_site}")

fatal_job(starved 2 ${node} "out of memory for a message from rank 0")

set(both "ranks disagree on collective [0-9]+ of \"world\"\n  rank [^\n]*${model_site}[^\n]*\n  rank [^\n]*${model_site}")
fatal_job(other_operation 2 ${node} ${both} allreduce)
fatal_job(other_root 2 ${mpi} ${both} "root 0" "root 1")
fatal_job(other_operator 3 ${nodes} ${both} "\\(sum, " "\\(max, ")
fatal_job(other_type 2 ${mpi} ${both} "10 x float" "10 x int")
fatal_job(other_count 3 ${node} ${both} "10 x int")

fatal_job(message_length 2 ${node} "3 x double" "sender\\.c:12" ${own_site})
fatal_job(message_type 2 ${mpi} double int64 "sender\\.c:12" ${own_site})
fatal_job(message_peer 1 ${node} "-1" "sender\\.c:12")

fatal_job(before_init 1 ${node} msv_init "msv_barrier[^\n]* ${own_site}")
fatal_job(init_twice 1 ${node} "msv_init[^\n]* ${own_site}")
fatal_job(after_finalize 1 ${node} msv_finalize "msv_barrier[^\n]* ${own_site}")

msv_add_job(NAME fatal.abort PROGRAM job_fatal RANKS 1 3 ARGS abort STATUS 42
            MATCH "the mesh has 3 holes" "rank [02]" ${own_site} NO_MATCH survived)
