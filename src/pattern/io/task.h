/* One call that saves or loads a file. A rank that has a problem with the file still makes the collective
 * steps up to the next msv_io_agree. Then all learn the cause, clean up, and only then raise the error, which
 * may end the job. The context is unlocked around every use of the disk, which may take seconds. */
#ifndef MSV_PATTERN_IO_TASK_H
#define MSV_PATTERN_IO_TASK_H

#include "ops/call/scratch.h"
#include "transport/disk.h"

/* It starts as {0}, with its call entered. */
typedef struct msv_io_task {
    msv_call call;
    const char *path;
    const char *member; /* that a problem is put down to; may be NULL */
    msv_caption caption;
    msv_problem problem;
    bool stopped; /* on all ranks */
    msv_file file;
    char resolved[PATH_MAX]; /* the path of the file that the ranks open */
    msv_temporary temporary; /* of a save, on the first rank */
    msv_scratch slab;
} msv_io_task;

static inline bool msv_io_is_first(const msv_io_task *task) {
    return task->call.comm->rank == 0;
}

/* Until the context is locked again, nothing may use the call or its communicator. */
static inline msv_context *msv_io_unlock(const msv_io_task *task) {
    msv_context *context = task->call.comm->context;
    msv_context_unlock(context);
    return context;
}

/* ---- Collective steps. Those with a result say whether the task goes on, alike on all ranks. ---- */

/* The first, which checks that all ranks have one path and good arguments. `content` may be NULL. */
bool msv_io_begin(msv_io_task *task, const char *content, const char *path);
/* Checks that all ranks are here with one fingerprint and no error. */
bool msv_io_synchronize(msv_io_task *task);
/* The same, and that none has a problem. Otherwise all get the problem of the lowest rank that has one. */
bool msv_io_agree(msv_io_task *task);
void msv_io_broadcast(msv_io_task *task, void *data, size_t bytes);
/* The last, which leaves the call. `verb` is what could not be done. */
msv_status msv_io_finish(msv_io_task *task, const char *verb, msv_status status);

/* Makes the temporary file of a save. */
bool msv_io_create(msv_io_task *task, size_t bytes);
/* Ends a save whatever became of it, and puts the file in its place if all went well. */
void msv_io_commit(msv_io_task *task);
/* Opens the file that the first rank has open, on the ranks that read. */
bool msv_io_join(msv_io_task *task, bool reads);

/* ---- On one rank. Each sets the problem and gives false. ---- */

/* For the first rank of a load. */
bool msv_io_open(msv_io_task *task);
bool msv_io_read(msv_io_task *task, size_t offset, void *data, size_t bytes);
/* Gives a new block, for msv_free, or NULL. A failed allocation is the call's error. */
char *msv_io_read_new(msv_io_task *task, size_t offset, size_t bytes);
/* Opens the temporary file if need be, and says whether this rank is still to write. The second does so too.
 */
bool msv_io_open_to_write(msv_io_task *task);
bool msv_io_write(msv_io_task *task, size_t offset, const void *data, size_t bytes);

#endif
