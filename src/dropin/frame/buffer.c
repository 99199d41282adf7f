/* The program's buffers as descriptors, and what those need while an operation lasts. */
#include "dropin/frame/datatype.h"

typedef struct held_memory {
    msv_hold hold;
    _Alignas(max_align_t) char data[];
} held_memory;

void *msv_hold_memory(msv_mpi_call *call, size_t count, size_t size) {
    return ((held_memory *)msv_hold_add(call, sizeof(held_memory) + count * size, NULL))->data;
}

typedef struct held_layout {
    msv_hold hold;
    const msv_layout *layout;
} held_layout;

static void release_layout(msv_hold *hold) {
    msv_layout_release(((held_layout *)hold)->layout);
}

const msv_layout *msv_hold_layout(msv_mpi_call *call, const msv_layout *layout) {
    held_layout *held = msv_hold_add(call, sizeof *held, release_layout);
    return held->layout = msv_need(msv_unconst(layout));
}

/* ---- Datatypes that only MPI can walk ---- */

typedef struct held_copy {
    msv_hold hold;
    MPI_Datatype type;
    char *base;
    size_t count;
    _Alignas(max_align_t) char packed[];
} held_copy;

static void unpack(msv_hold *hold) {
    held_copy *copy = (held_copy *)hold;
    msv_datatype_convert(copy->type, copy->base, copy->count, copy->packed, false);
    msv_datatype_drop(copy->type);
}

/* A destination is packed too, so that what the operation leaves alone keeps its value. */
static char *pack(msv_mpi_call *call, msv_use use, const msv_datatype *type, char *base, size_t count) {
    const bool comes_back = use == MSV_USE_DESTINATION;
    held_copy *copy = msv_hold_add(call, sizeof *copy + count * type->bytes, comes_back ? unpack : NULL);
    copy->type = comes_back ? msv_datatype_keep(type) : MPI_DATATYPE_NULL;
    copy->base = base;
    copy->count = count;
    msv_datatype_convert(type->handle, base, count, copy->packed, true);
    return copy->packed;
}

/* ---- Layouts ---- */

/* Gives NULL if it passes a limit. The tables are locked. */
static const msv_layout *layout_of(msv_datatype *type, size_t count) {
    size_t at = 0;
    while (at < MSV_RECENT_LAYOUTS - 1 && type->recent[at].count != count)
        at++;
    msv_layout *layout = type->recent[at].layout;
    if (type->recent[at].count != count) {
        msv_layout_release(layout);
        layout = msv_layout_trusted(msv_piece_strided(msv_piece_shared(type->item), count, type->extent),
                                    type->element);
    }
    for (; at > 0; at--)
        type->recent[at] = type->recent[at - 1];
    type->recent[0].count = count;
    return type->recent[0].layout = layout;
}

/* Another thread may push the layout out of the recent ones. */
static bool view(msv_mpi_call *call, msv_datatype *type, char *base, size_t count, msv_buffer *buffer) {
    msv_tables_lock();
    const msv_layout *layout = layout_of(type, count);
    const bool is_held = layout && msv_drop_in.is_concurrent;
    if (is_held)
        msv_layout_retain(layout);
    msv_tables_unlock();
    if (is_held)
        (void)msv_hold_layout(call, layout);
    if (layout)
        *buffer = msv_layout_buffer(layout, msv_address_from(base, type->first));
    return layout;
}

bool msv_mpi_describe(msv_mpi_call *call, msv_use use, msv_mpi_data data, size_t blocks, ptrdiff_t skipped,
                      msv_buffer *buffer) {
    const char *what = use == MSV_USE_SOURCE ? "send" : "receive";
    *buffer = msv_buffer_make(MSV_FORM_SPAN, NULL, 0, MSV_BYTE_TYPE, false);
    if (data.count < 0)
        return msv_mpi_fail(call, MPI_ERR_COUNT, "the count to %s is negative: %lld", what,
                            (long long)data.count);
    if (data.count == 0)
        return true;
    msv_datatype *type = msv_datatype_of(call, data.type);
    if (!type || type->bytes == 0)
        return type;
    size_t count = 0;
    size_t bytes = 0;
    if (__builtin_mul_overflow(data.count, blocks, &count) ||
        __builtin_mul_overflow(count, type->bytes, &bytes) || bytes > MSV_LAYOUT_REACH)
        return msv_mpi_fail(call, MPI_ERR_COUNT, "the count to %s overflows: %lld", what,
                            (long long)data.count);
    if (data.base == MPI_IN_PLACE)
        return msv_mpi_fail(call, MPI_ERR_BUFFER, "the %s buffer cannot be MPI_IN_PLACE here", what);
    char *base = msv_address_from(data.base, skipped * type->extent);
    if (!data.base && (uintptr_t)msv_address_from(base, type->first) < MSV_LOWEST_ADDRESS)
        return msv_mpi_fail(call, MPI_ERR_BUFFER, "the %s buffer is NULL, with a count of %lld", what,
                            (long long)data.count);
    if (type->is_dense) {
        base = msv_address_from(base, type->first);
    } else if (type->is_imported && view(call, type, base, count, buffer)) {
        return true;
    } else if (type->bytes > INT_MAX) {
        return msv_mpi_fail(call, MPI_ERR_TYPE,
                            "the datatype is too deep to import, and too large for MPI_Pack");
    } else {
        base = pack(call, use, type, base, count);
    }
    *buffer = msv_buffer_make(MSV_FORM_SPAN, base, count * type->elements, type->element, false);
    return true;
}

bool msv_mpi_describe_part(msv_mpi_call *call, msv_use use, msv_mpi_data data, ptrdiff_t skipped,
                           msv_buffer *buffer) {
    if (!msv_mpi_describe(call, use, data, 1, skipped, buffer))
        return false;
    if (buffer->layout) {
        msv_layout_retain(buffer->layout);
        (void)msv_hold_layout(call, buffer->layout);
    }
    return true;
}
