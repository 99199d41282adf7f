msv_add_job(NAME example.heat PROGRAM example_heat RANKS 1 3 ARGS 100 MATCH "step +20 of 20" "allowed: right")
