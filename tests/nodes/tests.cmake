# For tests/nodes/run.
if(is_mpich)
    add_library(keep_connections MODULE nodes/keep_connections.c)
    add_dependencies(test_support keep_connections)
endif()
