msv_add_job(NAME example.stencil27 PROGRAM example_stencil27 RANKS 1 8 MATCH ": right")
