/* The program's datatypes, each imported once, and its buffers as descriptors. Each function that gives false
 * or NULL has raised its error. */
#ifndef MSV_DROPIN_FRAME_DATATYPE_H
#define MSV_DROPIN_FRAME_DATATYPE_H

#include "data/layout/state.h"
#include "dropin/frame/mpi_call.h"

enum { MSV_RECENT_LAYOUTS = 4 };

typedef struct msv_datatype {
    msv_entry entry;
    MPI_Datatype handle;
    bool is_dense;    /* any number of items are one run of bytes */
    bool is_plain;    /* and each is one element, at its base */
    bool is_imported; /* otherwise MPI packs it */
    bool is_predefined;
    msv_type element;
    size_t elements, bytes; /* in an item */
    ptrdiff_t extent;
    ptrdiff_t first;     /* where an item's lowest byte lies; `item` counts from there */
    ptrdiff_t low, high; /* that and the end of its highest, or its bounds where those are wider */
    /* A bit for each msv_op that MPI is known to allow on it, and for each of those that has a kernel. */
    _Atomic uint16_t operators, kernels;
    msv_piece item;
    struct {
        size_t count;
        msv_layout *layout;
    } recent[MSV_RECENT_LAYOUTS]; /* the latest first */
} msv_datatype;

void msv_datatypes_start(void);
/* Derived ones last until MPI destroys them. */
void msv_datatypes_stop(void);

msv_datatype *msv_datatype_add(msv_mpi_call *call, MPI_Datatype handle);

/* NULL if it is new. */
MSV_INLINE msv_datatype *msv_datatype_find(MPI_Datatype handle) {
    msv_tables_lock();
    msv_datatype *type = msv_table_find(&msv_drop_in.datatypes, MSV_KEY_OF(handle));
    msv_tables_unlock();
    return type;
}

MSV_INLINE msv_datatype *msv_datatype_of(msv_mpi_call *call, MPI_Datatype handle) {
    msv_datatype *type = msv_datatype_find(handle);
    return MSV_LIKELY(type) ? type : msv_datatype_add(call, handle);
}

/* A handle of the same datatype that lasts until it is dropped, even if the program frees its own. */
MPI_Datatype msv_datatype_keep(const msv_datatype *type);
void msv_datatype_drop(MPI_Datatype kept);

/* MPI_Pack or MPI_Unpack of any number of items. */
void msv_datatype_convert(MPI_Datatype handle, char *base, size_t count, char *packed, bool packs);

/* One side of a call. */
typedef struct msv_mpi_data {
    const void *base;
    MPI_Count count;
    MPI_Datatype type;
} msv_mpi_data;

/* An array of counts or displacements, in either width. */
typedef struct msv_numbers {
    const void *data;
    size_t width;
} msv_numbers;

#define MSV_NUMBERS(array) ((msv_numbers){array, sizeof *(array)})

static inline int64_t msv_number_at(msv_numbers numbers, int index) {
    return numbers.width == sizeof(int)
               ? ((const int *)numbers.data)[index]
               : msv_integer_at((const char *)numbers.data + (size_t)index * numbers.width,
                                msv_type_make(MSV_KIND_SIGNED, numbers.width));
}

typedef enum msv_use { MSV_USE_SOURCE, MSV_USE_DESTINATION } msv_use;

/* A descriptor of `blocks` times the data, from `skipped` items after its base on. Its layout lasts until the
 * call has asked for MSV_RECENT_LAYOUTS more; a request keeps it for itself. */
bool msv_mpi_describe(msv_mpi_call *call, msv_use use, msv_mpi_data data, size_t blocks, ptrdiff_t skipped,
                      msv_buffer *buffer);

/* The datatype, in the everyday case: it is known, and the data is some numbers side by side from its base
 * on. Otherwise NULL. */
MSV_INLINE const msv_datatype *msv_plain_type_of(msv_mpi_data data) {
    if (MSV_UNLIKELY(data.count <= 0 || data.count > INT_MAX || !data.base || data.base == MPI_IN_PLACE))
        return NULL;
    const msv_datatype *type = msv_datatype_find(data.type);
    return MSV_LIKELY(type && type->is_plain) ? type : NULL;
}

MSV_INLINE bool msv_mpi_buffer(msv_mpi_call *call, msv_use use, msv_mpi_data data, size_t blocks,
                               msv_buffer *buffer) {
    const msv_datatype *type = msv_plain_type_of(data);
    if (MSV_UNLIKELY(!type))
        return msv_mpi_describe(call, use, data, blocks, 0, buffer);
    *buffer = msv_buffer_make(MSV_FORM_SPAN, data.base, (size_t)data.count * blocks, type->element, false);
    return true;
}

MSV_INLINE size_t msv_bytes_in(const msv_buffer *buffer) {
    return buffer->count * buffer->size;
}

/* These last as long as the call's operation. The second takes over a reference, and may be given NULL. */
void *msv_hold_memory(msv_mpi_call *call, size_t count, size_t size);
const msv_layout *msv_hold_layout(msv_mpi_call *call, const msv_layout *layout);

/* msv_mpi_describe for a call with many sides. */
bool msv_mpi_describe_part(msv_mpi_call *call, msv_use use, msv_mpi_data data, ptrdiff_t skipped,
                           msv_buffer *buffer);

#endif
