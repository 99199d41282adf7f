#include "transport/mpi/import.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/type.h"
#include "transport/mpi/named_type.h"

#include <missive/mpi_layout.h>

enum { MAX_LEVELS = 4 * MSV_LAYOUT_DEPTH };

const char *msv_why_mpi_is_down(void) {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return ended ? "MPI has been finalized" : started ? NULL : "MPI has not been initialised";
}

typedef struct importer {
    msv_type type;
    bool has_type;
    size_t datatypes;
    const char *refusal;
} importer;

/* How a datatype was made. */
typedef struct recipe {
    int combiner;
    MPI_Count integer_count, address_count, large_count, datatype_count;
    MPI_Count *values; /* the constructor's numbers, in the order of its arguments */
    MPI_Datatype *datatypes;
} recipe;

static recipe envelope_of(MPI_Datatype datatype) {
    recipe made = {0};
#if MPI_VERSION >= 4
    MPI_Type_get_envelope_c(datatype, &made.integer_count, &made.address_count, &made.large_count,
                            &made.datatype_count, &made.combiner);
#else
    int counts[3] = {0};
    MPI_Type_get_envelope(datatype, &counts[0], &counts[1], &counts[2], &made.combiner);
    made.integer_count = counts[0];
    made.address_count = counts[1];
    made.datatype_count = counts[2];
#endif
    return made;
}

/* Gives false if memory runs out. */
static bool read_contents(MPI_Datatype datatype, recipe *made) {
    int *integers = msv_allocate((size_t)made->integer_count, sizeof *integers);
    MPI_Aint *addresses = msv_allocate((size_t)made->address_count, sizeof *addresses);
    made->values = msv_allocate((size_t)(made->integer_count + made->address_count + made->large_count),
                                sizeof *made->values);
    made->datatypes = msv_allocate((size_t)made->datatype_count, sizeof(MPI_Datatype));
    const bool has_room = integers && addresses && made->values && made->datatypes;
    if (has_room) {
        /* Large counts follow so many integers. */
        const MPI_Count lead =
            made->combiner == MPI_COMBINER_DARRAY ? 3 : made->combiner == MPI_COMBINER_SUBARRAY;
#if MPI_VERSION >= 4
        MPI_Type_get_contents_c(datatype, made->integer_count, made->address_count, made->large_count,
                                made->datatype_count, integers, addresses, made->values + lead,
                                made->datatypes);
#else
        MPI_Type_get_contents(datatype, (int)made->integer_count, (int)made->address_count,
                              (int)made->datatype_count, integers, addresses, made->datatypes);
#endif
        for (MPI_Count i = 0; i < made->integer_count; i++)
            made->values[i < lead ? i : i + made->large_count] = integers[i];
        for (MPI_Count i = 0; i < made->address_count; i++)
            made->values[made->integer_count + made->large_count + i] = addresses[i];
    }
    msv_free(integers);
    msv_free(addresses);
    return has_room;
}

bool msv_datatype_is_predefined(MPI_Datatype datatype) {
    const int combiner = envelope_of(datatype).combiner;
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

static ptrdiff_t extent_of(MPI_Datatype datatype) {
    MPI_Count lower = 0;
    MPI_Count extent = 0;
    MPI_Type_get_extent_x(datatype, &lower, &extent);
    return (ptrdiff_t)extent;
}

static ptrdiff_t times_extent(ptrdiff_t count, ptrdiff_t extent) {
    return msv_scaled(extent < 0 ? -count : count, msv_magnitude(extent));
}

static msv_piece refused(importer *job, const char *refusal) {
    job->refusal = refusal;
    return msv_piece_run(0, 1);
}

/* Fortran's wider reals need not have the format of C's. */
static msv_type type_of_predefined(MPI_Datatype datatype, int combiner, size_t size) {
    if (combiner == MPI_COMBINER_F90_INTEGER && size <= sizeof(int64_t))
        return msv_type_make(MSV_KIND_SIGNED, size);
    if (combiner == MPI_COMBINER_F90_REAL && size <= sizeof(double))
        return msv_type_make(MSV_KIND_REAL, size);
    if (combiner == MPI_COMBINER_F90_COMPLEX && size <= 2 * sizeof(double))
        return msv_type_make(MSV_KIND_COMPLEX, size);
    return msv_type_of_named(datatype, size);
}

static msv_piece import_predefined(importer *job, MPI_Datatype datatype, int combiner) {
    int size = 0;
    MPI_Aint lower = 0;
    MPI_Aint span = 0;
    MPI_Type_size(datatype, &size);
    MPI_Type_get_true_extent(datatype, &lower, &span);
    if (size == 0)
        return msv_piece_run(0, 1);
    const msv_type type = type_of_predefined(datatype, combiner, (size_t)size);
    job->type = job->has_type ? msv_common_type(job->type, type) : type;
    job->has_type = true;
    if (datatype != MPI_SHORT_INT)
        return msv_piece_run((size_t)size, 1);
    /* The one named type with a hole inside. */
    msv_piece *pair = msv_allocate(2, sizeof *pair);
    if (pair) {
        pair[0] = msv_piece_run(1, sizeof(short));
        pair[1] = msv_piece_moved(msv_piece_run(1, sizeof(int)), span - (ptrdiff_t)sizeof(int));
    }
    return msv_piece_joined(pair, 2);
}

static msv_piece import_type(importer *job, MPI_Datatype datatype, int level);

/* The five constructors that list blocks. `item` is empty for a struct. */
static msv_piece import_blocks(importer *job, const recipe *made, msv_piece item, ptrdiff_t extent,
                               int level) {
    const size_t count = (size_t)made->values[0];
    const bool has_one_length =
        made->combiner == MPI_COMBINER_INDEXED_BLOCK || made->combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const bool counts_items =
        made->combiner == MPI_COMBINER_INDEXED || made->combiner == MPI_COMBINER_INDEXED_BLOCK;
    const MPI_Count *lengths = made->values + 1;
    const MPI_Count *places = lengths + (has_one_length ? 1 : count);
    msv_piece *blocks = msv_allocate(count, sizeof *blocks);
    for (size_t i = 0; blocks && i < count; i++) {
        const size_t length = (size_t)lengths[has_one_length ? 0 : i];
        if (made->combiner == MPI_COMBINER_STRUCT && length > 0)
            blocks[i] = msv_piece_strided(import_type(job, made->datatypes[i], level), length,
                                          extent_of(made->datatypes[i]));
        else
            blocks[i] = msv_piece_strided(msv_piece_shared(item), length, extent);
        blocks[i] = msv_piece_moved(blocks[i], times_extent(places[i], counts_items ? extent : 1));
    }
    msv_piece_drop(item);
    return msv_piece_joined(blocks, count);
}

static msv_piece import_subarray(const MPI_Count *values, msv_piece item, ptrdiff_t stride) {
    const MPI_Count axes = values[0];
    const MPI_Count *sizes = values + 1;
    const MPI_Count *counts = sizes + axes;
    const MPI_Count *starts = counts + axes;
    for (MPI_Count step = 0; step < axes; step++) {
        const MPI_Count axis = starts[axes] == MPI_ORDER_C ? axes - 1 - step : step;
        const msv_slice slice = {
            .size = (size_t)sizes[axis], .start = (size_t)starts[axis], .count = (size_t)counts[axis]};
        item = msv_piece_sliced(item, slice, &stride);
    }
    return item;
}

/* The share of one of `owners` in an axis that is dealt out in blocks: its whole blocks, and a short last
 * one. */
static msv_piece deal(msv_piece item, ptrdiff_t stride, size_t size, size_t block, size_t owners,
                      size_t owner) {
    const size_t whole = msv_even_share(size / block, owners, owner);
    const size_t rest = size / block % owners == owner ? size % block : 0;
    const ptrdiff_t step = msv_scaled(stride, block);
    msv_piece *parts = msv_allocate(2, sizeof *parts);
    if (parts) {
        const msv_piece one = msv_piece_strided(msv_piece_shared(item), whole ? block : 0, stride);
        parts[0] =
            msv_piece_moved(msv_piece_strided(one, whole, msv_scaled(step, owners)), msv_scaled(step, owner));
        parts[1] = msv_piece_moved(msv_piece_strided(msv_piece_shared(item), rest, stride),
                                   msv_scaled(stride, size - rest));
    }
    msv_piece_drop(item);
    return msv_piece_joined(parts, 2);
}

/* The grid of ranks is in C's order, whatever the array's is. */
static msv_piece import_darray(const MPI_Count *values, msv_piece item, ptrdiff_t stride) {
    const MPI_Count axes = values[2];
    const MPI_Count *sizes = values + 3;
    const MPI_Count *kinds = sizes + axes;
    const MPI_Count *blocks = kinds + axes;
    const MPI_Count *owners = blocks + axes;
    for (MPI_Count step = 0; step < axes; step++) {
        const MPI_Count axis = owners[axes] == MPI_ORDER_C ? axes - 1 - step : step;
        MPI_Count owner = values[1];
        for (MPI_Count later = axis + 1; later < axes; later++)
            owner /= owners[later];
        MPI_Count block = blocks[axis];
        if (kinds[axis] == MPI_DISTRIBUTE_NONE || block == MPI_DISTRIBUTE_DFLT_DARG)
            block =
                kinds[axis] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[axis] + owners[axis] - 1) / owners[axis];
        item = deal(item, stride, (size_t)sizes[axis], msv_max_size((size_t)block, 1), (size_t)owners[axis],
                    (size_t)(owner % owners[axis]));
        stride = msv_scaled(stride, (size_t)sizes[axis]);
    }
    return item;
}

static msv_piece import_made(importer *job, const recipe *made, int level) {
    if (made->combiner == MPI_COMBINER_STRUCT)
        return import_blocks(job, made, msv_piece_run(0, 1), 0, level);
    const MPI_Count *values = made->values;
    const msv_piece item = import_type(job, made->datatypes[0], level);
    const ptrdiff_t extent = extent_of(made->datatypes[0]);
    switch (made->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return item;
    case MPI_COMBINER_CONTIGUOUS:
        return msv_piece_strided(item, (size_t)values[0], extent);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        return msv_piece_strided(msv_piece_strided(item, (size_t)values[1], extent), (size_t)values[0],
                                 times_extent(values[2], made->combiner == MPI_COMBINER_VECTOR ? extent : 1));
    case MPI_COMBINER_SUBARRAY:
        return import_subarray(values, item, extent);
    case MPI_COMBINER_DARRAY:
        return import_darray(values, item, extent);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return import_blocks(job, made, item, extent, level);
    default:
        msv_piece_drop(item);
        return refused(job, "the datatype comes from a constructor that cannot be imported");
    }
}

static msv_piece import_type(importer *job, MPI_Datatype datatype, int level) {
    if (job->refusal)
        return refused(job, job->refusal);
    recipe made = envelope_of(datatype);
    if (msv_datatype_is_predefined(datatype))
        return import_predefined(job, datatype, made.combiner);
    if (level == MAX_LEVELS)
        return refused(job, "the datatype nests more than 128 constructors deep");
    if (++job->datatypes > MSV_MAX_DATATYPES)
        return refused(job, "the datatype is made of more than 2^20 others");

    msv_piece whole = {.flaw = MSV_FLAW_MEMORY};
    if (read_contents(datatype, &made)) {
        whole = import_made(job, &made, level + 1);
        for (MPI_Count i = 0; i < made.datatype_count; i++)
            if (!msv_datatype_is_predefined(made.datatypes[i]))
                MPI_Type_free(&made.datatypes[i]);
    }
    msv_free(made.values);
    msv_free(made.datatypes);
    return whole;
}

msv_import msv_datatype_import(MPI_Datatype datatype) {
    importer job = {.type = MSV_BYTE_TYPE};
    const msv_piece item = import_type(&job, datatype, 0);
    return (msv_import){item, job.type, job.refusal};
}

msv_layout *msv_layout_from_mpi_at(MPI_Datatype datatype, size_t count, msv_site site) {
    const char *call = "msv_layout_from_mpi";
    const char *down = msv_why_mpi_is_down();
    if (down) {
        msv_fail(call, site, MSV_ERR_STATE, "%s", down);
    } else if (datatype == MPI_DATATYPE_NULL) {
        msv_fail(call, site, MSV_ERR_ARGUMENT, "the datatype is MPI_DATATYPE_NULL");
    } else if (count > PTRDIFF_MAX) {
        msv_fail(call, site, MSV_ERR_COUNT, "the count is negative: %td", (ptrdiff_t)count);
    } else {
        const msv_import found = msv_datatype_import(datatype);
        if (!found.refusal)
            return msv_layout_allow_bottom(msv_layout_or_error(
                msv_piece_strided(found.item, count, extent_of(datatype)), found.type, call, site));
        msv_piece_drop(found.item);
        msv_fail(call, site, MSV_ERR_TYPE, "%s", found.refusal);
    }
    return NULL;
}
