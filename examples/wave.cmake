# The ranks of the two legs of a run.
set(legs 1 1)
if(MISSIVE_MPI)
    set(legs 8 3)
endif()
if(BUILD_TESTING)
    add_test(NAME example.wave_restarts
             COMMAND ${PROJECT_SOURCE_DIR}/tests/jobs/wave_restarts.sh ${MSV_LAUNCH} $<TARGET_FILE:example_wave> ${legs})
endif()
