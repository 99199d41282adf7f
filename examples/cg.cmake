# Each run compares its residuals, bit by bit, with those of a solution on one rank.
msv_add_job(NAME example.cg PROGRAM example_cg RANKS 1 2 3 7 MATCH "the same residuals as on one rank")
