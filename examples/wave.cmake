msv_add_job(NAME example.wave PROGRAM example_wave RANKS 8 MATCH ": right")

# The ranks of the three legs of a run.
set(legs 1 1 1)
if(MISSIVE_MPI)
    set(legs 4 3 6)
endif()
if(BUILD_TESTING)
    add_test(NAME example.wave_restarts
             COMMAND ${PROJECT_SOURCE_DIR}/tests/jobs/wave_restarts.sh ${MSV_LAUNCH} $<TARGET_FILE:example_wave> ${legs})
endif()
