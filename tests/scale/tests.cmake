# tests/scale/run builds the simulated job with SMPI's compiler. Here it gets the warnings and the linter.
if(MISSIVE_MPI AND NOT MISSIVE_SANITIZE)
    msv_glob_sources(sources scale/*.c)
    add_library(simulated_job OBJECT ${sources})
    target_link_libraries(simulated_job PRIVATE test_support)
endif()
