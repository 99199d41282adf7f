# The first Python on the path may not be the one that has NumPy.
find_program(MSV_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME npy.numpy COMMAND ${MSV_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/test_numpy.py
                                ${MSV_LAUNCH} $<IF:$<BOOL:${MISSIVE_MPI}>,4,1> $<TARGET_FILE:job_npy_copy>)
add_test(NAME npz.numpy COMMAND ${MSV_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/test_npz.py
                                ${MSV_LAUNCH} $<IF:$<BOOL:${MISSIVE_MPI}>,4,1> $<TARGET_FILE:job_npz_copy>)

msv_add_job(NAME npy.bench PROGRAM missive-bench RANKS 2 ARGS save --bytes 9M --runs 1
            MATCH "9 MiB .* ratio [0-9.]+ to dd" "ratio [0-9.]+ to msv_npy_save")
