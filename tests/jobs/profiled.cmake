# A row is: ranks, calls, bytes, min, mean, max, waiting, for whom, and the call.
set(time " +[0-9]+\\.[0-9]+")
set(long " +(0\\.[1-9]|[1-9]\\.)[0-9]+")
set(most " +(0\\.0[6-9]|0\\.[1-9]|[1-9]\\.)[0-9]+")
set(twice "profile of.*profile of")

foreach(setting MISSIVE_FAN_IN=2 MISSIVE_NODE_SIZE=2)
    string(TOLOWER ${setting} name)
    string(REGEX REPLACE "missive_|=.*" "" name ${name})
    msv_add_job(NAME profile.${name} PROGRAM job_profiled RANKS 4 ENV MISSIVE_PROFILE=1 ${setting} ARGS phases
                MATCH "missive: profile of 4 ranks"
                      "\n +4 +4 +32000${long}${long}${long}${most} +3  \\[solve\\] at phases.c:1\n"
                      "\n +4 +40 +32000${time}${most}${long}${most} +3    \\[step\\] at phases.c:2\n"
                      "\n +4 +40 +32000${time}${most}${long}${most} +3      msv_allreduce at phases.c:3\n"
                      "\n +1 +1 +56${time}${time}${time} +0\\.0+ +-  msv_isend at phases.c:4\n"
                      "\n +1 +1 +56${long}${long}${long}${long} +3  msv_recv at phases.c:5\n"
                      "\n +4 +4 +0[^\n]*many.c:1\n" "\n +4 +4 +0[^\n]*many.c:40\n"
                NO_MATCH ${twice})
endforeach()

msv_add_job(NAME profile.timers PROGRAM job_profiled ENV MISSIVE_PROFILE=1 ARGS phases misuse_timers
            MATCH "profile of 1 rank[^s]" "\n +1 +10 +8000[^\n]* -      msv_allreduce"
                  " -  \\[deep\\] at timers.c:1 \\(never ended\\)\n")

msv_add_job(NAME profile.wrap_only PROGRAM job_profiled RANKS 4 NEEDS_MPI ARGS wrap_only
            MATCH "profile of 3 ranks" "\n +3 +60 +480${time}${most}${long}${most} +3  msv_sum at wrapped.c:1\n"
            NO_MATCH ${twice})
