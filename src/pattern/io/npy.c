/* Saving and loading. A rank that has a problem with the file still makes the collective steps up to the
 * next agree_on_error. Then all learn the cause, clean up, and only then raise the error, which may end the
 * job. The context is unlocked around every use of the disk, which may take seconds. */
#include "pattern/io/npy_header.h"

#include "base/memory.h"
#include "ops/coll/steps.h"
#include "pattern/io/slabs.h"
#include "transport/disk.h"

#include <missive/npy.h>

typedef struct file_task {
    msv_call call;
    const char *path;
    msv_caption caption;
    msv_problem problem;
    bool stopped; /* on all ranks */
    msv_file file;
    msv_slabs slabs;
    char *slab;
} file_task;

static bool is_first(const file_task *task) {
    return task->call.comm->rank == 0;
}

/* Until the context is locked again, nothing may use the call or its communicator. */
static msv_context *unlock(const file_task *task) {
    msv_context *context = task->call.comm->context;
    msv_context_unlock(context);
    return context;
}

/* The first collective step, which checks that all ranks have one path and good arguments. */
static bool begin(file_task *task, const char *array_name, const char *path) {
    enum { MAX_SHOWN = 100 };
    task->file = MSV_FILE_CLOSED;
    task->path = path ? path : "";
    if (!task->path[0])
        msv_call_fail(&task->call, MSV_ERR_ARGUMENT, "the path is %s", path ? "empty" : "NULL");
    const size_t hidden = strlen(task->path) - strnlen(task->path, MAX_SHOWN);
    msv_call_mix_text(&task->call, task->path);
    msv_call_caption(&task->call, &task->caption, "\"%s%s\"%s%s", hidden ? "..." : "", task->path + hidden,
                     array_name ? ", " : "", array_name ? array_name : "");
    task->stopped = !msv_synchronize(&task->call);
    return !task->stopped;
}

static void broadcast(file_task *task, int root, void *data, size_t bytes) {
    (void)msv_move_run(&task->call, MSV_BCAST, MSV_NONE, msv_bytes(data, bytes),
                       &(msv_counts_options){.root = root});
}

/* Whether all is well on every rank. If not, all get the problem of the lowest rank that has one. */
static bool agree_on_error(file_task *task) {
    if (task->stopped)
        return false;
    msv_call *call = &task->call;
    const int ranks = call->comm->size;
    int failed_rank = task->problem.text[0] ? call->comm->rank : ranks;
    if (!msv_synchronize(call)) {
        task->stopped = true;
        return false;
    }
    (void)msv_reduce_run(call, MSV_ALLREDUCE, msv_one(failed_rank), msv_one(failed_rank), MSV_MIN, NULL);
    task->stopped = call->error || failed_rank < ranks;
    if (!call->error && failed_rank < ranks) {
        broadcast(task, failed_rank, &task->problem, sizeof task->problem);
        if (failed_rank > 0)
            msv_text_append(task->problem.text, sizeof task->problem.text, " (on rank %d)", failed_rank);
    }
    return !task->stopped;
}

static msv_status finish(file_task *task, const char *verb, msv_darray *array) {
    msv_problem after_reading = {""};
    msv_context *context = unlock(task);
    (void)msv_disk_close(&task->file, &after_reading);
    msv_context_lock(context);
    msv_free(task->slab);
    if (task->stopped && !task->call.error && msv_synchronize(&task->call))
        msv_call_fail(&task->call, MSV_ERR_FILE, "cannot %s \"%.600s\": %s", verb, task->path,
                      task->problem.text);
    const size_t count = array ? msv_box_volume(&msv_darray_state_of(array)->owned, array->dims) : 0;
    return msv_call_leave(&task->call,
                          (msv_status){.count = count, .bytes = array ? count * array->type.size : 0});
}

/* Returns whether this rank has slabs, and room for one. */
static bool take_slabs(file_task *task, msv_slabs slabs) {
    task->slabs = slabs;
    if (task->call.error || task->slabs.rounds == 0 || !msv_slabs_mine(&task->call, &task->slabs, 0).bytes)
        return false;
    task->slab = msv_allocate_aligned(task->slabs.bytes, MSV_LINE);
    return task->slab || msv_call_out_of_memory(&task->call, task->slabs.bytes);
}

/* ---- Saving ---- */

/* `header` may be NULL. */
static void open_to_write(file_task *task, const char *path, const char *header, size_t header_bytes) {
    msv_context *context = unlock(task);
    if (msv_disk_open(&task->file, path, true, &task->problem) && header)
        (void)msv_disk_write(&task->file, 0, header, header_bytes, &task->problem);
    msv_context_lock(context);
}

static void write_slab(file_task *task, msv_slab slab, size_t header_bytes) {
    msv_context *context = unlock(task);
    if (msv_disk_write(&task->file, header_bytes + slab.offset, task->slab + slab.skipped, slab.bytes,
                       &task->problem))
        msv_disk_write_back(&task->file, header_bytes + slab.offset, slab.bytes);
    msv_context_lock(context);
}

/* Every writer syncs and closes before the next agree_on_error, which on NFS is what sends its pages to the
 * server and reports their errors. The header lies in the first rank's first slab. */
static void write_parts(file_task *task, msv_buffer tile, char path[PATH_MAX], const char *header,
                        size_t header_bytes) {
    broadcast(task, 0, path, PATH_MAX);
    if (!task->call.error && (task->slab || is_first(task)))
        open_to_write(task, path, is_first(task) ? header : NULL, header_bytes);
    for (size_t round = 0; round < task->slabs.rounds && agree_on_error(task); round++) {
        msv_slabs_move(&task->call, &task->slabs, round, tile, task->slab);
        const msv_slab slab = msv_slabs_mine(&task->call, &task->slabs, round);
        if (slab.bytes && !task->call.error)
            write_slab(task, slab, header_bytes);
    }
    msv_context *context = unlock(task);
    if (task->file.descriptor >= 0 && !task->stopped)
        (void)msv_disk_sync(&task->file, &task->problem);
    (void)msv_disk_close(&task->file, &task->problem);
    msv_context_lock(context);
}

static void save(file_task *task, msv_darray *array, msv_buffer tile, const char *path) {
    char header[MSV_NPY_WRITTEN];
    const size_t header_bytes = msv_npy_format(header, array->type, array->dims, array->shape);
    msv_temporary temporary = {"", ""};
    (void)take_slabs(task, msv_slabs_to_write(&task->call, array, header_bytes));
    if (!begin(task, msv_darray_state_of(array)->name, path))
        return;
    if (is_first(task)) {
        const size_t bytes = header_bytes + task->slabs.file.elements * array->type.size;
        msv_context *context = unlock(task);
        (void)msv_temporary_create(&temporary, task->path, bytes, &task->problem);
        msv_context_lock(context);
    }
    if (agree_on_error(task))
        write_parts(task, tile, temporary.path, header, header_bytes);
    const bool is_whole = agree_on_error(task);
    if (is_first(task)) {
        msv_context *context = unlock(task);
        if (is_whole)
            (void)msv_temporary_commit(&temporary, &task->problem);
        msv_temporary_discard(&temporary);
        msv_context_lock(context);
    }
    (void)agree_on_error(task);
}

msv_status msv_npy_save_at(msv_darray *array, msv_buffer tile, const char *path, const msv_options *options,
                           msv_site site) {
    file_task task = {0};
    if (!msv_darray_enter(&task.call, array, "msv_npy_save", MSV_SITE(options, site)))
        return msv_call_refused();
    if (array->grid->spare)
        return msv_call_leave(&task.call, (msv_status){0});
    (void)msv_darray_source(&task.call, "the tile", array, &msv_darray_state_of(array)->frame, &tile);
    save(&task, array, tile, path);
    return finish(&task, "save", array);
}

/* ---- Loading ---- */

/* What the first rank tells the others. */
typedef struct found_file {
    msv_npy_header header;
    size_t size;
    char path[PATH_MAX];
} found_file;

static bool open_to_read(file_task *task, const char *path) {
    msv_context *context = unlock(task);
    const bool is_open = msv_disk_open(&task->file, path, false, &task->problem);
    msv_context_lock(context);
    return is_open;
}

/* `swap` is the width of the numbers whose bytes are to be reversed, or 0. */
static bool read_at(file_task *task, size_t offset, char *data, size_t bytes, size_t swap) {
    msv_context *context = unlock(task);
    const bool is_read = msv_disk_read(&task->file, offset, data, bytes, &task->problem);
    if (is_read && swap)
        msv_npy_swap(data, bytes, swap);
    msv_context_lock(context);
    return is_read;
}

static bool read_header(file_task *task, found_file *found) {
    msv_problem *problem = &task->problem;
    msv_context *context = unlock(task);
    const bool exists = msv_disk_resolve(task->path, found->path, problem);
    msv_context_lock(context);
    if (!exists || !open_to_read(task, found->path))
        return false;
    found->size = task->file.size;
    char prefix[MSV_NPY_PREFIX];
    size_t length = msv_min_size(found->size, sizeof prefix);
    if (!read_at(task, 0, prefix, length, 0) || !msv_npy_length(prefix, length, &length, problem))
        return false;
    length = msv_min_size(found->size, msv_max_size(length, sizeof prefix));
    char *text = msv_allocate(length, 1);
    if (!text)
        return msv_call_out_of_memory(&task->call, length);
    const msv_npy_header *header = &found->header;
    const bool is_read =
        read_at(task, 0, text, length, 0) && msv_npy_parse(text, length, &found->header, problem);
    msv_free(text);
    return is_read && (header->bytes <= found->size - header->offset ||
                       msv_problem_set(problem, "it is truncated: it has %zu bytes, but %s of %s take %zu",
                                       found->size, msv_sizes_name(header->shape, header->dims).text,
                                       msv_type_name(header->type).text, header->offset + header->bytes));
}

static bool check_content(const msv_npy_header *header, msv_darray *array, msv_problem *problem) {
    return (msv_types_equal(header->type, array->type) && header->dims == array->dims &&
            memcmp(header->shape, array->shape, sizeof array->shape) == 0) ||
           msv_problem_set(problem, "it holds %s of %s, but the array is %s of %s",
                           msv_sizes_name(header->shape, header->dims).text, msv_type_name(header->type).text,
                           msv_sizes_name(array->shape, array->dims).text, msv_type_name(array->type).text);
}

/* `array`, if there is one, is what the file must hold. */
static bool find(file_task *task, msv_darray *array, found_file *found) {
    if (is_first(task) && read_header(task, found) && array)
        (void)check_content(&found->header, array, &task->problem);
    if (agree_on_error(task))
        broadcast(task, 0, found, sizeof *found);
    return agree_on_error(task);
}

static void load(file_task *task, msv_darray *array, msv_buffer tile, const found_file *found) {
    const msv_npy_header *header = &found->header;
    if (take_slabs(task, msv_slabs_to_read(&task->call, array, header->fortran)) && !is_first(task) &&
        open_to_read(task, found->path) && task->file.size != found->size)
        msv_problem_set(&task->problem, "it has %zu bytes on rank 0, but %zu", found->size, task->file.size);
    if (agree_on_error(task) && is_first(task)) {
        msv_context *context = unlock(task);
        (void)msv_disk_unreplaced(&task->file, found->path, &task->problem);
        msv_context_lock(context);
    }
    for (size_t round = 0; round < task->slabs.rounds && !task->stopped; round++) {
        const msv_slab slab = msv_slabs_mine(&task->call, &task->slabs, round);
        if (slab.bytes)
            (void)read_at(task, header->offset + slab.offset, task->slab, slab.bytes, header->swap);
        if (agree_on_error(task))
            msv_slabs_move(&task->call, &task->slabs, round, tile, task->slab);
    }
    (void)agree_on_error(task);
}

msv_status msv_npy_load_at(msv_darray *array, msv_buffer tile, const char *path, const msv_options *options,
                           msv_site site) {
    file_task task = {0};
    if (!msv_darray_enter(&task.call, array, "msv_npy_load", MSV_SITE(options, site)))
        return msv_call_refused();
    if (array->grid->spare)
        return msv_call_leave(&task.call, (msv_status){0});
    found_file found = {0};
    const msv_mark before = msv_mark_of(&tile);
    (void)msv_darray_target(&task.call, "the tile", array, &msv_darray_state_of(array)->frame, NULL, &tile);
    if (begin(&task, msv_darray_state_of(array)->name, path) && find(&task, array, &found))
        load(&task, array, tile, &found);
    const msv_status status = finish(&task, "load", array);
    if (status.error)
        msv_mark_restore(before);
    return status;
}

msv_npy_info msv_npy_inspect_at(msv_comm *comm, const char *path, const msv_options *options, msv_site site) {
    file_task task = {0};
    if (!msv_call_enter(&task.call, comm, "msv_npy_inspect", MSV_SITE(options, site)))
        return (msv_npy_info){.error = msv_call_refused().error};
    found_file found = {0};
    msv_npy_info info = {0};
    if (begin(&task, NULL, path) && find(&task, NULL, &found)) {
        info = (msv_npy_info){.type = found.header.type, .dims = found.header.dims};
        memcpy(info.shape, found.header.shape, sizeof info.shape);
    }
    info.error = finish(&task, "read", NULL).error;
    return info;
}
