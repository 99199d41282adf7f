#include "pattern/io/stored.h"

#include "base/memory.h"
#include "pattern/io/crc.h"
#include "pattern/io/slabs.h"

static bool take_slab(msv_io_task *task, const msv_slabs *slabs) {
    const bool has_any =
        slabs->rounds && (msv_io_is_first(task) || msv_slabs_mine(&task->call, slabs, 0).bytes);
    return has_any && !task->call.error && msv_scratch_take(&task->call, &task->slab, slabs->bytes);
}

static size_t volume(int dims, const size_t *shape) {
    size_t elements = 1;
    for (int axis = 0; axis < dims; axis++)
        elements *= shape[axis];
    return elements;
}

/* ---- Writing ---- */

size_t msv_stored_bytes(const msv_npy_header *header) {
    return header->offset + header->bytes;
}

/* A checksum takes about as long as a write to the page cache, so the two overlap: in a thread where there is
 * a CPU for one. Otherwise half of the ranks compute theirs first, while the others hold the kernel's lock on
 * the file. */
static void write_slab(msv_io_task *task, const msv_stored *stored, msv_slab slab, uint32_t *checksum) {
    if (!msv_io_open_to_write(task))
        return;
    const msv_npy_header *header = &stored->header;
    const size_t offset = stored->start + header->offset + slab.offset;
    const msv_host host = task->call.comm->host;
    const bool sums_first = task->call.comm->rank % 2;
    msv_crc_piece piece = {checksum, task->slab.data + slab.skipped, slab.bytes,
                           header->bytes - slab.offset - slab.bytes};
    msv_context *context = msv_io_unlock(task);
    pthread_t thread;
    const bool has_thread = !host.crowded && msv_crc_start(&piece, host.ranks, &thread);
    if (!has_thread && sums_first)
        msv_crc_add(&piece);
    if (msv_disk_write(&task->file, offset, piece.data, slab.bytes, &task->problem) && !slab.is_tail)
        msv_disk_write_back(&task->file, offset, slab.bytes);
    if (has_thread)
        (void)pthread_join(thread, NULL);
    else if (!sums_first)
        msv_crc_add(&piece);
    msv_context_lock(context);
}

msv_npy_header msv_stored_header(msv_type type, int dims, const size_t *shape) {
    char text[MSV_NPY_WRITTEN];
    msv_npy_header header = {.type = type,
                             .dims = dims,
                             .offset = msv_npy_format(text, type, dims, shape),
                             .bytes = volume(dims, shape) * type.size};
    memcpy(header.shape, shape, (size_t)dims * sizeof *shape);
    return header;
}

void msv_stored_write(msv_io_task *task, const msv_stored *stored, msv_darray *array, msv_buffer tile,
                      uint32_t *checksum) {
    const msv_npy_header *header = &stored->header;
    if (msv_io_is_first(task)) {
        char text[MSV_NPY_WRITTEN];
        (void)msv_npy_format(text, header->type, header->dims, header->shape);
        (void)msv_io_write(task, stored->start, text, header->offset);
        msv_crc_add(&(msv_crc_piece){checksum, text, header->offset, header->bytes});
    }
    const msv_slabs slabs = msv_slabs_to_write(&task->call, array, stored->start + header->offset);
    (void)take_slab(task, &slabs);
    for (size_t round = 0; round < slabs.rounds && msv_io_agree(task); round++) {
        msv_slabs_move(&task->call, &slabs, round, tile, task->slab.data);
        const msv_slab slab = msv_slabs_mine(&task->call, &slabs, round);
        if (slab.bytes && !task->call.error)
            write_slab(task, stored, slab, checksum);
    }
}

/* ---- Reading ---- */

bool msv_stored_find(msv_io_task *task, msv_stored *stored, size_t size, uint32_t *checksum) {
    msv_problem *problem = &task->problem;
    msv_npy_header *header = &stored->header;
    char prefix[MSV_NPY_PREFIX];
    size_t length = msv_min_size(size, sizeof prefix);
    if (!msv_io_read(task, stored->start, prefix, length) ||
        !msv_npy_length(prefix, length, &length, problem))
        return false;
    length = msv_min_size(size, msv_max_size(length, sizeof prefix));
    char *text = msv_io_read_new(task, stored->start, length);
    const bool is_parsed = text && msv_npy_parse(text, length, header, problem);
    if (is_parsed)
        msv_crc_add(&(msv_crc_piece){checksum, text, header->offset, header->bytes});
    msv_free(text);
    return is_parsed && (header->bytes <= size - header->offset ||
                         msv_problem_set(problem, "it is truncated: it has %zu bytes, but %s of %s take %zu",
                                         size, msv_sizes_name(header->shape, header->dims).text,
                                         msv_type_name(header->type).text, msv_stored_bytes(header)));
}

/* One number has no order, so its axes do not matter. */
bool msv_stored_check(msv_io_task *task, const msv_npy_header *header, msv_darray *array) {
    const bool is_one_number = header->bytes == header->type.size && volume(array->dims, array->shape) == 1;
    const bool has_shape =
        header->dims == array->dims && memcmp(header->shape, array->shape, sizeof array->shape) == 0;
    return (msv_types_equal(header->type, array->type) && (has_shape || is_one_number)) ||
           msv_problem_set(&task->problem, "it holds %s of %s, but the array is %s of %s",
                           msv_sizes_name(header->shape, header->dims).text, msv_type_name(header->type).text,
                           msv_sizes_name(array->shape, array->dims).text, msv_type_name(array->type).text);
}

bool msv_stored_prepare(msv_io_task *task, const msv_stored *stored, msv_darray *array) {
    const msv_slabs slabs = msv_slabs_to_read(&task->call, array, stored->header.fortran);
    return take_slab(task, &slabs);
}

static void read_slab(msv_io_task *task, const msv_stored *stored, msv_slab slab, bool converts,
                      uint32_t *checksum) {
    const msv_npy_header *header = &stored->header;
    if (!msv_io_read(task, stored->start + header->offset + slab.offset, task->slab.data, slab.bytes))
        return;
    msv_context *context = msv_io_unlock(task);
    msv_crc_add(
        &(msv_crc_piece){checksum, task->slab.data, slab.bytes, header->bytes - slab.offset - slab.bytes});
    if (converts && header->swap)
        msv_npy_swap(task->slab.data, slab.bytes, header->swap);
    msv_context_lock(context);
}

void msv_stored_read(msv_io_task *task, const msv_stored *stored, msv_darray *array, const msv_buffer *tile,
                     uint32_t *checksum) {
    const msv_slabs slabs = msv_slabs_to_read(&task->call, array, stored->header.fortran);
    for (size_t round = 0; round < slabs.rounds && !task->stopped; round++) {
        const msv_slab slab = msv_slabs_mine(&task->call, &slabs, round);
        if (slab.bytes && !task->problem.text[0])
            read_slab(task, stored, slab, tile, checksum);
        if (tile && msv_io_agree(task))
            msv_slabs_move(&task->call, &slabs, round, *tile, task->slab.data);
    }
    (void)msv_io_agree(task);
}

msv_npy_info msv_stored_info(const msv_npy_header *header) {
    msv_npy_info info = {.type = header->type, .dims = header->dims};
    memcpy(info.shape, header->shape, sizeof info.shape);
    return info;
}

msv_status msv_stored_status(msv_darray *array) {
    const size_t count = msv_box_volume(&msv_darray_state_of(array)->owned, array->dims);
    return (msv_status){.count = count, .bytes = count * array->type.size};
}
