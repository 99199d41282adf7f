#include "pattern/io/task.h"

#include "base/memory.h"
#include "ops/coll/steps.h"
#include "pattern/io/name.h"

bool msv_io_begin(msv_io_task *task, const char *content, const char *path) {
    enum { MAX_SHOWN = 100 };
    task->file = MSV_FILE_CLOSED;
    task->path = path ? path : "";
    if (!task->path[0])
        msv_call_fail(&task->call, MSV_ERR_ARGUMENT, "the path is %s", path ? "empty" : "NULL");
    const size_t hidden = strlen(task->path) - strnlen(task->path, MAX_SHOWN);
    msv_call_mix_text(&task->call, task->path);
    msv_call_caption(&task->call, &task->caption, "\"%s%s\"%s%s", hidden ? "..." : "", task->path + hidden,
                     content ? ", " : "", content ? content : "");
    return msv_io_synchronize(task);
}

bool msv_io_synchronize(msv_io_task *task) {
    task->stopped = task->stopped || !msv_synchronize(&task->call);
    return !task->stopped;
}

static void broadcast(msv_io_task *task, int root, void *data, size_t bytes) {
    (void)msv_move_run(&task->call, MSV_BCAST, MSV_NONE, msv_bytes(data, bytes),
                       &(msv_counts_options){.root = root});
}

void msv_io_broadcast(msv_io_task *task, void *data, size_t bytes) {
    broadcast(task, 0, data, bytes);
}

static void share_problem(msv_io_task *task, int failed_rank) {
    if (task->member && task->call.comm->rank == failed_rank) {
        const msv_problem cause = task->problem;
        task->problem.text[0] = '\0';
        msv_problem_set(&task->problem, "member \"%s\": %s", msv_name_show(task->member).text, cause.text);
    }
    broadcast(task, failed_rank, &task->problem, sizeof task->problem);
    if (failed_rank > 0)
        msv_text_append(task->problem.text, sizeof task->problem.text, " (on rank %d)", failed_rank);
}

bool msv_io_agree(msv_io_task *task) {
    if (!msv_io_synchronize(task))
        return false;
    msv_call *call = &task->call;
    const int ranks = call->comm->size;
    int failed_rank = task->problem.text[0] ? call->comm->rank : ranks;
    (void)msv_reduce_run(call, MSV_ALLREDUCE, msv_one(failed_rank), msv_one(failed_rank), MSV_MIN, NULL);
    task->stopped = call->error || failed_rank < ranks;
    if (!call->error && failed_rank < ranks)
        share_problem(task, failed_rank);
    return !task->stopped;
}

msv_status msv_io_finish(msv_io_task *task, const char *verb, msv_status status) {
    msv_problem after_reading = {""};
    msv_context *context = msv_io_unlock(task);
    (void)msv_disk_close(&task->file, &after_reading);
    msv_context_lock(context);
    msv_free(task->slab.data);
    if (task->stopped && !task->call.error && msv_synchronize(&task->call))
        msv_call_fail(&task->call, MSV_ERR_FILE, "cannot %s \"%.600s\": %s", verb, task->path,
                      task->problem.text);
    return msv_call_leave(&task->call, status);
}

static bool open_resolved(msv_io_task *task, bool writes) {
    msv_context *context = msv_io_unlock(task);
    const bool is_open = msv_disk_open(&task->file, task->resolved, writes, &task->problem);
    msv_context_lock(context);
    return is_open;
}

/* ---- Saving ---- */

bool msv_io_create(msv_io_task *task, size_t bytes) {
    if (msv_io_is_first(task)) {
        msv_context *context = msv_io_unlock(task);
        (void)msv_temporary_create(&task->temporary, task->path, bytes, &task->problem);
        msv_context_lock(context);
        memcpy(task->resolved, task->temporary.path, sizeof task->resolved);
    }
    if (msv_io_agree(task))
        msv_io_broadcast(task, task->resolved, sizeof task->resolved);
    return !task->stopped;
}

bool msv_io_open_to_write(msv_io_task *task) {
    return !task->call.error && !task->problem.text[0] &&
           (task->file.descriptor >= 0 || open_resolved(task, true));
}

bool msv_io_write(msv_io_task *task, size_t offset, const void *data, size_t bytes) {
    if (!msv_io_open_to_write(task))
        return false;
    msv_context *context = msv_io_unlock(task);
    const bool is_written = msv_disk_write(&task->file, offset, data, bytes, &task->problem);
    msv_context_lock(context);
    return is_written;
}

/* Every writer syncs and closes before the ranks agree, which on NFS is what sends its pages to the server
 * and reports their errors. */
void msv_io_commit(msv_io_task *task) {
    msv_context *context = msv_io_unlock(task);
    if (task->file.descriptor >= 0 && !task->stopped)
        (void)msv_disk_sync(&task->file, &task->problem);
    (void)msv_disk_close(&task->file, &task->problem);
    msv_context_lock(context);
    const bool is_whole = msv_io_agree(task);
    if (msv_io_is_first(task)) {
        context = msv_io_unlock(task);
        if (is_whole)
            (void)msv_temporary_commit(&task->temporary, &task->problem);
        msv_temporary_discard(&task->temporary);
        msv_context_lock(context);
    }
    (void)msv_io_agree(task);
}

/* ---- Loading ---- */

bool msv_io_open(msv_io_task *task) {
    msv_context *context = msv_io_unlock(task);
    const bool exists = msv_disk_resolve(task->path, task->resolved, &task->problem);
    msv_context_lock(context);
    return exists && open_resolved(task, false);
}

bool msv_io_join(msv_io_task *task, bool reads) {
    if (!msv_io_agree(task))
        return false;
    size_t size = task->file.size;
    msv_io_broadcast(task, &size, sizeof size);
    msv_io_broadcast(task, task->resolved, sizeof task->resolved);
    if (reads && !msv_io_is_first(task) && !task->call.error && open_resolved(task, false) &&
        task->file.size != size)
        msv_problem_set(&task->problem, "it has %zu bytes on rank 0, but %zu", size, task->file.size);
    if (msv_io_agree(task) && msv_io_is_first(task)) {
        msv_context *context = msv_io_unlock(task);
        (void)msv_disk_unreplaced(&task->file, task->resolved, &task->problem);
        msv_context_lock(context);
    }
    return msv_io_agree(task);
}

bool msv_io_read(msv_io_task *task, size_t offset, void *data, size_t bytes) {
    msv_context *context = msv_io_unlock(task);
    const bool is_read = msv_disk_read(&task->file, offset, data, bytes, &task->problem);
    msv_context_lock(context);
    return is_read;
}

char *msv_io_read_new(msv_io_task *task, size_t offset, size_t bytes) {
    char *block = msv_allocate(bytes, 1);
    if (!block)
        msv_call_out_of_memory(&task->call, bytes);
    else if (msv_io_read(task, offset, block, bytes))
        return block;
    msv_free(block);
    return NULL;
}
