if(NOT TARGET missive_mpi)
    return()
endif()
set(here ${CMAKE_CURRENT_LIST_DIR})

# drop_in_job(NAME name PROGRAM target-or-path [ARGS ...] ...): as msv_add_job, under missive-run.
function(drop_in_job)
    cmake_parse_arguments(PARSE_ARGV 0 job "" "NAME;PROGRAM" "RANKS;ENV;ARGS;STATUS;MATCH;NO_MATCH")
    if(TARGET ${job_PROGRAM})
        set(job_PROGRAM $<TARGET_FILE:${job_PROGRAM}>)
    endif()
    msv_add_job(NAME drop_in.${job_NAME} PROGRAM ${MSV_RUN} ARGS ${job_PROGRAM} ${job_ARGS} RANKS ${job_RANKS}
                ENV ${job_ENV} STATUS ${job_STATUS} MATCH ${job_MATCH} NO_MATCH ${job_NO_MATCH} TIMEOUT 120)
endfunction()

# plain_program(TARGET SOURCE...): one that knows nothing of Missive.
function(plain_program target)
    add_executable(${target} ${ARGN})
    target_link_libraries(${target} PRIVATE MPI::MPI_C)
    add_dependencies(${target} missive_mpi test_support)
endfunction()

add_test(NAME drop_in.entry_points COMMAND ${here}/entry-points $<TARGET_FILE:missive_mpi> ${MPI_C_LIBRARIES})

msv_glob_sources(sources ${here}/groups/*.c)
msv_add_test_program(plain_tests support/ranks.c ${sources})
add_dependencies(plain_tests missive_mpi)
set(plain PROGRAM plain_tests NO_MATCH "missive: ")
msv_add_job(NAME drop_in.without RANKS 3 ${plain})
drop_in_job(NAME node RANKS 1 2 3 ${plain})
drop_in_job(NAME tree RANKS 5 ENV MISSIVE_FAN_IN=2 TEST_THREADS_MULTIPLE=1 ${plain})
drop_in_job(NAME nodes_of_2 RANKS 4 ENV MISSIVE_NODE_SIZE=2 ${plain})
drop_in_job(NAME checked RANKS 3 ENV MISSIVE_CHECK=1 ${plain})

# ---- Reports ----

plain_program(plain_mistakes ${here}/mistakes.c)
target_compile_options(plain_mistakes PRIVATE -g -O0)
function(mistake scene)
    drop_in_job(NAME mistake.${scene} PROGRAM plain_mistakes RANKS 2 ARGS ${scene} ${ARGN})
endfunction()
set(first "at [^ \n]*first\\.c:")
set(second "at [^ \n]*second\\.c:")
set(ends STATUS FAILURE MATCH)
mistake(rank ${ends} "destination 2 is out of range[^\n]*\n  rank 0: MPI_Send ${first}11")
mistake(null ${ends} "MPI_COMM_NULL\n  rank 0: MPI_Barrier ${first}12")
mistake(early ${ends} "before MPI_Init\n[^\n]*MPI_Barrier ${second}")
mistake(disagree ${ends} "MPI_Barrier\\(\\) ${first}13" "MPI_Allreduce\\(sum, 1 x int32_t\\) ${second}21")
mistake(constructor ${ends} "${first}13" "MPI_Comm_split\\(\\) ${second}22")
mistake(deadlock ${ends} deadlock "MPI_Recv ${first}14" "MPI_Recv ${second}24")
mistake(truncate ${ends} "too small" "${first}16" "${second}24")
mistake(changed ENV MISSIVE_CHECK=1 ${ends} "was changed[^\n]*\n[^\n]*MPI_Isend ${first}17")
drop_in_job(NAME mistake.unsafe_checked PROGRAM plain_mistakes RANKS 2 ARGS unsafe ENV MISSIVE_CHECK=1 ${ends} deadlock
            "MPI_Send ${first}16")
drop_in_job(NAME mistake.types_checked PROGRAM plain_mistakes RANKS 2 ARGS types ENV MISSIVE_CHECK=1 ${ends}
            "missive: element types differ")
drop_in_job(NAME mistake.unfinalized PROGRAM plain_mistakes RANKS 1 ARGS unfinalized ENV MISSIVE_CHECK=1 ${ends}
            "exits without MPI_Finalize")
# What MPI lets pass has MPI's result, and one warning.
set(once NO_MATCH "warning.*warning" MATCH)
mistake(unsafe MATCH "second has 1 2 0 0" NO_MATCH missive:)
mistake(types ${once} "warning: element types differ" "${first}16" "${second}27" "second has 1 2 0 0")
mistake(leak ${once} "warning: 1 request[^\n]*never waited for\n[^\n]*MPI_Isend ${first}17")
mistake(unreceived ${once} "warning: 3 messages[^\n]*never received\n[^\n]*${first}16")
mistake(short ${once} "warning: counts differ[^\n]*\n[^\n]*${second}28" "second has 1 2 0 0")
mistake(gather ${once} "warning: counts differ[^\n]*\n[^\n]*${first}20" "first has 7 2 8 4")
mistake(short_block MATCH "warning: ranks disagree" "${first}22" "first has 6 7 8 4")
mistake(bcast_types MATCH "warning: ranks disagree" "${second}29" "second has 1 2 0 0")
if(is_mpich)
    mistake(alias ${ends} "missive: both buffers are the same[^\n]*\n[^\n]*MPI_Allgather at")
else()
    mistake(alias MATCH "warning: both buffers are the same" "first has 1 2 3 4")
endif()

# Linked before MPI, and stripped.
plain_program(plain_linked ${here}/mistakes.c)
set_target_properties(plain_linked PROPERTIES ENABLE_EXPORTS ON LINK_LIBRARIES "missive::mpi;MPI::MPI_C")
target_link_options(plain_linked PRIVATE -s)
msv_add_job(NAME drop_in.linked PROGRAM plain_linked RANKS 2 ARGS rank ${ends} "MPI_Send at first_rank\\+0x[0-9a-f]+\n")

set(profiled PROGRAM plain_mistakes RANKS 2 ARGS unsafe)
drop_in_job(NAME profile ${profiled} ENV MISSIVE_PROFILE=1
            MATCH " 1 +3 +24 [^\n]*MPI_Send ${first}16\n" "served ([0-9]+) of [0-9]+ calls \\(100.0%\\)")
drop_in_job(NAME profile_between_nodes ${profiled} ENV MISSIVE_PROFILE=1 MISSIVE_NODE_SIZE=1
            MATCH "MPI_Send \\(passed on\\) ${first}16\n" "served 2 of 10 calls")

# ---- Where it must keep out ----

add_library(plain_gpu MODULE ${here}/gpu.c)
target_compile_definitions(plain_gpu PRIVATE _GNU_SOURCE)
target_link_libraries(plain_gpu PRIVATE MPI::MPI_C)
set(on_gpu PROGRAM env RANKS 2 ARGS LD_PRELOAD=$<TARGET_FILE:plain_gpu> MISSIVE_PROFILE=1 ${MSV_RUN}
           $<TARGET_FILE:plain_mistakes> unsafe)
msv_add_job(NAME drop_in.gpu ${on_gpu} ENV TEST_HAS_GPU=1 MATCH "missive: all calls go to MPI: [^\n]*GPU"
            "second has 1 2" NO_MATCH "missive:.*missive:")
msv_add_job(NAME drop_in.no_gpu ${on_gpu} MATCH "missive: served")

# The rest needs programs that know no sanitizer, which also hides a program's own search path from dlopen.
if(MISSIVE_SANITIZE)
    return()
endif()

msv_add_job(NAME bench.drop_in PROGRAM missive-bench RANKS 2 ARGS compare --drop-in --quick --csv
            MATCH "\nsmall,allreduce,2,8,MPI_Allreduce," "\nstrided,blocks of 8 B," "\ndrop-in,split and free,"
                  "# rate: the drop-in keeps [0-9.]+%" NO_MATCH "\nhalo," missive:)

add_test(NAME drop_in.inert COMMAND ${MSV_RUN} sh -c "ls /proc/$$/task | wc -l; echo 'a  b'; exit 0")
set_tests_properties(drop_in.inert PROPERTIES PASS_REGULAR_EXPRESSION "^1\na  b\n$" ENVIRONMENT MISSIVE_CHECK=wrong)

# Debian's programs are built for Open MPI.
if(MPI_C_LIBRARIES MATCHES "^/usr/lib/[^/]*/openmpi/")
    set(python PROGRAM /usr/bin/python3 RANKS 3 ARGS ${here}/objects.py)
    msv_add_job(NAME drop_in.python_without ${python} MATCH "all is well")
    drop_in_job(NAME python ${python} ENV MISSIVE_PROFILE=1 MATCH "all is well" "MPI_Mrecv at" "calls \\(9[0-9]|calls \\(100")
elseif(is_mpich)
    drop_in_job(NAME other_mpi PROGRAM /usr/bin/python3 RANKS 1 ARGS ${here}/objects.py ${ends}
                "uses another MPI than Missive was built for\n  the program: [^\n]*libmpi")
endif()

# With MPI's own compiler, since the project has no Fortran of its own.
string(REGEX REPLACE "mpicc([^/]*)$" "mpif90\\1" fortran "${MPI_C_COMPILER}")
if(NOT fortran MATCHES "^/usr/bin/mpif90")
    return()
endif()
foreach(binding 1 2 3)
    set(program ${CMAKE_CURRENT_BINARY_DIR}/fortran_${binding})
    add_custom_command(OUTPUT ${program} DEPENDS ${here}/bindings.F90 VERBATIM
                       COMMAND ${fortran} -g -w -fallow-argument-mismatch -DBINDING=${binding} ${here}/bindings.F90 -o ${program})
    add_custom_target(plain_fortran_${binding} ALL DEPENDS ${program})
    msv_add_job(NAME drop_in.fortran_${binding}_without PROGRAM ${program} RANKS 2 MATCH "all is well")
    drop_in_job(NAME fortran_${binding} PROGRAM ${program} RANKS 3 ENV MISSIVE_PROFILE=1 NO_MATCH warning "passed on"
                MATCH "all is well" " 3 +30 +240 [^\n]*MPI_Isend at [^\n]*bindings.F90:48\n" "MPI_Mrecv at [^\n]*bindings.F90:56\n")
endforeach()
drop_in_job(NAME fortran_mistake PROGRAM ${program} RANKS 2 ARGS wrong ${ends} "MPI_Send at [^\n]*bindings.F90:65\n")
