set(swept PROGRAM job_no_memory TIMEOUT 200 MATCH "[1-9][0-9][0-9]+ refusals gave an error")
msv_add_job(NAME no_memory.node RANKS 1 3 ENV ${counts_own_blocks} ${swept})
msv_add_job(NAME no_memory.nodes_of_2 RANKS 3 ENV MISSIVE_NODE_SIZE=2 MISSIVE_DENSE_RANKS=0 ${counts_own_blocks}
            ${swept})
