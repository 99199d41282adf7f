# A few of the rank tests, where the whole suite would take too long.
msv_add_rank_tests(crowded RANKS 8 ARGS results/a_thousand_reductions_back_to_back)
msv_add_rank_tests(wrapping RANKS 3 ENV MISSIVE_FIRST_SEQUENCE=4294967280 ARGS collectives messages)
msv_add_rank_tests(multiple RANKS 3 ENV TEST_THREADS_MULTIPLE=1 MISSIVE_NODE_SIZE=2 ARGS absent buffering)
