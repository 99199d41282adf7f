/* Reading and writing a file that other ranks have open too. No call here waits for another rank. */
#ifndef MSV_TRANSPORT_FILE_H
#define MSV_TRANSPORT_FILE_H

#include "base/problem.h"
#include "transport/net.h"

typedef struct msv_file {
    int descriptor;
    size_t size; /* when it was opened */
    msv_net_handle handle;
} msv_file;

/* transport/mpi provides these through MPI-IO, or transport/self through the descriptor. transport/disk.h
 * opens a file and attaches it. One call moves less than 2 GiB, and all of it or fails. */
bool msv_file_attach(msv_file *file, const char *path, bool writes, msv_problem *problem);
bool msv_file_read(msv_file *file, size_t offset, void *data, size_t bytes, msv_problem *problem);
bool msv_file_write(msv_file *file, size_t offset, const void *data, size_t bytes, msv_problem *problem);
bool msv_file_sync(msv_file *file, msv_problem *problem);
bool msv_file_detach(msv_file *file, msv_problem *problem);

static inline bool msv_file_shrank(msv_problem *problem, size_t end) {
    return msv_problem_set(problem, "it was truncated to under %zu bytes while it was being read", end);
}

#endif
