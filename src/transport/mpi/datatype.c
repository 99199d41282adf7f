/* Layouts from and to MPI's datatypes. */
#include "base/error.h"
#include "base/memory.h"
#include "data/layout/state.h"
#include "data/type.h"
#include "transport/mpi/named_type.h"

#include <missive/mpi_layout.h>

/* A datatype may use another twice at each level, so its depth alone does not bound the work. */
enum { MOST_LEVELS = 4 * MSV_LAYOUT_DEPTH, MOST_DATATYPES = 1 << 20, LONGEST_COUNT = 1 << 30 };

static const char *why_mpi_is_down(void) {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return ended ? "MPI has been finalized" : started ? NULL : "MPI has not been initialised";
}

typedef struct import {
    msv_type type;
    bool has_type;
    size_t datatypes;
    const char *refusal;
} import;

/* How a datatype was made. */
typedef struct recipe {
    int combiner;
    int integer_count, address_count, datatype_count;
    bool has_large_counts;
    int *integers;
    MPI_Aint *addresses;
    MPI_Datatype *datatypes;
} recipe;

static recipe envelope_of(MPI_Datatype datatype) {
    recipe made = {0};
#if MPI_VERSION >= 4
    MPI_Count counts[4];
    MPI_Type_get_envelope_c(datatype, &counts[0], &counts[1], &counts[2], &counts[3], &made.combiner);
    made.has_large_counts = counts[2] > 0;
    if (made.has_large_counts)
        return made;
#endif
    MPI_Type_get_envelope(datatype, &made.integer_count, &made.address_count, &made.datatype_count,
                          &made.combiner);
    return made;
}

static bool is_predefined(MPI_Datatype datatype) {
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

static msv_piece refused(import *job, const char *refusal) {
    job->refusal = refusal;
    return msv_piece_run(0, 1);
}

static msv_piece import_named(import *job, MPI_Datatype datatype) {
    int size = 0;
    MPI_Aint lower = 0;
    MPI_Aint span = 0;
    MPI_Type_size(datatype, &size);
    MPI_Type_get_true_extent(datatype, &lower, &span);
    if (size == 0)
        return msv_piece_run(0, 1);
    const msv_type type = msv_type_of_named(datatype, (size_t)size);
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

static msv_piece import_type(import *job, MPI_Datatype datatype, int level);

/* The five constructors that list blocks. `item` is empty for a struct. */
static msv_piece import_blocks(import *job, const recipe *made, msv_piece item, ptrdiff_t extent, int level) {
    const size_t count = (size_t)made->integers[0];
    const bool has_one_length =
        made->combiner == MPI_COMBINER_INDEXED_BLOCK || made->combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const int *lengths = made->integers + 1;
    const int *indices = lengths + (has_one_length ? 1 : count);
    msv_piece *blocks = msv_allocate(count, sizeof *blocks);
    for (size_t i = 0; blocks && i < count; i++) {
        const size_t length = (size_t)lengths[has_one_length ? 0 : i];
        const ptrdiff_t offset = made->address_count ? made->addresses[i] : times_extent(indices[i], extent);
        if (made->combiner == MPI_COMBINER_STRUCT && length > 0)
            blocks[i] = msv_piece_strided(import_type(job, made->datatypes[i], level), length,
                                          extent_of(made->datatypes[i]));
        else
            blocks[i] = msv_piece_strided(msv_piece_shared(item), length, extent);
        blocks[i] = msv_piece_moved(blocks[i], offset);
    }
    msv_piece_drop(item);
    return msv_piece_joined(blocks, count);
}

static msv_piece import_subarray(const int *integers, msv_piece item, ptrdiff_t stride) {
    const int axes = integers[0];
    const int *sizes = integers + 1;
    const int *counts = sizes + axes;
    const int *starts = counts + axes;
    for (int step = 0; step < axes; step++) {
        const int axis = starts[axes] == MPI_ORDER_C ? axes - 1 - step : step;
        const msv_slice slice = {
            .size = (size_t)sizes[axis], .start = (size_t)starts[axis], .count = (size_t)counts[axis]};
        item = msv_piece_sliced(item, slice, &stride);
    }
    return item;
}

static msv_piece import_made(import *job, const recipe *made, int level) {
    if (made->combiner == MPI_COMBINER_STRUCT)
        return import_blocks(job, made, msv_piece_run(0, 1), 0, level);
    const int *integers = made->integers;
    const msv_piece item = import_type(job, made->datatypes[0], level);
    const ptrdiff_t extent = extent_of(made->datatypes[0]);
    switch (made->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return item;
    case MPI_COMBINER_CONTIGUOUS:
        return msv_piece_strided(item, (size_t)integers[0], extent);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        return msv_piece_strided(msv_piece_strided(item, (size_t)integers[1], extent), (size_t)integers[0],
                                 made->address_count ? made->addresses[0]
                                                     : times_extent(integers[2], extent));
    case MPI_COMBINER_SUBARRAY:
        return import_subarray(integers, item, extent);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return import_blocks(job, made, item, extent, level);
    default:
        msv_piece_drop(item);
        return refused(job, made->combiner == MPI_COMBINER_DARRAY
                                ? "a datatype from MPI_Type_create_darray cannot be imported"
                                : "the datatype comes from a constructor that cannot be imported");
    }
}

static msv_piece import_type(import *job, MPI_Datatype datatype, int level) {
    if (job->refusal)
        return refused(job, job->refusal);
    recipe made = envelope_of(datatype);
    if (made.combiner == MPI_COMBINER_NAMED)
        return import_named(job, datatype);
    if (made.has_large_counts)
        return refused(job, "a datatype from a large-count constructor cannot be imported");
    if (is_predefined(datatype))
        return refused(job, "a datatype from a Fortran 90 constructor cannot be imported");
    if (level == MOST_LEVELS)
        return refused(job, "the datatype nests more than 128 constructors deep");
    if (++job->datatypes > MOST_DATATYPES)
        return refused(job, "the datatype is made of more than 2^20 others");

    made.integers = msv_allocate((size_t)made.integer_count, sizeof(int));
    made.addresses = msv_allocate((size_t)made.address_count, sizeof(MPI_Aint));
    made.datatypes = msv_allocate((size_t)made.datatype_count, sizeof(MPI_Datatype));
    msv_piece whole = {.flaw = MSV_FLAW_MEMORY};
    if (made.integers && made.addresses && made.datatypes) {
        MPI_Type_get_contents(datatype, made.integer_count, made.address_count, made.datatype_count,
                              made.integers, made.addresses, made.datatypes);
        whole = import_made(job, &made, level + 1);
        for (int i = 0; i < made.datatype_count; i++)
            if (!is_predefined(made.datatypes[i]))
                MPI_Type_free(&made.datatypes[i]);
    }
    msv_free(made.integers);
    msv_free(made.addresses);
    msv_free(made.datatypes);
    return whole;
}

msv_layout *msv_layout_from_mpi_at(MPI_Datatype datatype, size_t count, msv_site site) {
    const char *call = "msv_layout_from_mpi";
    const char *down = why_mpi_is_down();
    if (down) {
        msv_fail(call, site, MSV_ERR_STATE, "%s", down);
    } else if (datatype == MPI_DATATYPE_NULL) {
        msv_fail(call, site, MSV_ERR_ARGUMENT, "the datatype is MPI_DATATYPE_NULL");
    } else if (count > PTRDIFF_MAX) {
        msv_fail(call, site, MSV_ERR_COUNT, "the count is negative: %td", (ptrdiff_t)count);
    } else {
import job = {.type = MSV_BYTE_TYPE };
        const msv_piece whole = msv_piece_strided(import_type(&job, datatype, 0), count, extent_of(datatype));
        if (!job.refusal)
            return msv_layout_or_error(whole, job.type, call, site);
        msv_piece_drop(whole);
        msv_fail(call, site, MSV_ERR_TYPE, "%s", job.refusal);
    }
    return NULL;
}

/* The functions that export give MPI_DATATYPE_NULL on failure, and free the datatypes given to them. */
typedef struct exporter {
    MPI_Datatype element;
    size_t element_size;
    size_t datatypes;
} exporter;

static void drop(const exporter *job, MPI_Datatype datatype) {
    if (datatype != job->element && datatype != MPI_DATATYPE_NULL)
        MPI_Type_free(&datatype);
}

/* Leaves `item` to the caller. Long counts go in groups, since MPI takes an int; so does a stride of -1,
 * which Open MPI reads as "the extent". */
static MPI_Datatype repeated(MPI_Datatype item, size_t count, ptrdiff_t stride) {
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    if (count <= 2 && stride == -1) {
        MPI_Type_create_hindexed_block((int)count, 1, (const MPI_Aint[]){0, -1}, item, &whole);
    } else if (count <= LONGEST_COUNT && stride != -1) {
        MPI_Type_create_hvector((int)count, 1, stride, item, &whole);
    } else {
        const size_t length = stride == -1 ? 2 : LONGEST_COUNT;
        const size_t groups = (count - 1) / length;
        MPI_Datatype group = repeated(item, length, stride);
        MPI_Datatype halves[] = {repeated(group, groups, stride * (ptrdiff_t)length),
                                 repeated(item, count - groups * length, stride)};
        const MPI_Aint offsets[] = {0, stride * (ptrdiff_t)(groups * length)};
        MPI_Type_create_struct(2, (const int[]){1, 1}, offsets, halves, &whole);
        MPI_Type_free(&group);
        MPI_Type_free(&halves[0]);
        MPI_Type_free(&halves[1]);
    }
    return whole;
}

static MPI_Datatype export_shape(exporter *job, const msv_shape *shape, size_t bytes);

/* A short run is so many elements, with no datatype of its own. */
static MPI_Datatype export_child(exporter *job, msv_child child, int *length) {
    const bool is_short_run = !child.shape && child.bytes / job->element_size <= LONGEST_COUNT;
    *length = is_short_run ? (int)(child.bytes / job->element_size) : 1;
    return is_short_run ? job->element : export_shape(job, child.shape, child.bytes);
}

static MPI_Datatype export_list(exporter *job, const msv_shape *shape) {
    const size_t kinds = shape->kind == MSV_SHAPE_JOINED ? shape->count : 1;
    MPI_Aint *offsets = msv_allocate(shape->count, sizeof *offsets);
    int *lengths = msv_allocate(kinds, sizeof *lengths);
    MPI_Datatype *children = msv_allocate(kinds, sizeof(MPI_Datatype));
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    size_t made = 0;
    for (; offsets && lengths && children && made < kinds; made++) {
        children[made] = export_child(job, msv_child_of(shape, made), &lengths[made]);
        if (children[made] == MPI_DATATYPE_NULL)
            break;
    }
    if (made > 0 && made == kinds) {
        for (size_t i = 0; i < shape->count; i++)
            offsets[i] = msv_child_of(shape, i).offset;
        if (kinds == 1)
            MPI_Type_create_hindexed_block((int)shape->count, lengths[0], offsets, children[0], &whole);
        else
            MPI_Type_create_struct((int)shape->count, lengths, offsets, children, &whole);
    }
    while (made > 0)
        drop(job, children[--made]);
    msv_free(offsets);
    msv_free(lengths);
    msv_free(children);
    return whole;
}

static MPI_Datatype export_shape(exporter *job, const msv_shape *shape, size_t bytes) {
    if (!shape)
        return repeated(job->element, bytes / job->element_size, (ptrdiff_t)job->element_size);
    if (shape->kind != MSV_SHAPE_STRIDED && shape->count > INT_MAX)
        job->datatypes = MOST_DATATYPES;
    if (++job->datatypes > MOST_DATATYPES)
        return MPI_DATATYPE_NULL;
    if (shape->kind != MSV_SHAPE_STRIDED)
        return export_list(job, shape);
    MPI_Datatype item = export_shape(job, shape->item, shape->item_bytes);
    MPI_Datatype whole = item == MPI_DATATYPE_NULL ? item : repeated(item, shape->count, shape->stride);
    drop(job, item);
    return whole;
}

static exporter exporter_for(msv_type type) {
    MPI_Datatype element = msv_named_for_type(type);
    return element == MPI_DATATYPE_NULL ? (exporter){MPI_BYTE, 1, 0} : (exporter){element, type.size, 0};
}

MPI_Datatype msv_layout_to_mpi_at(const msv_layout *layout, msv_site site) {
    const char *call = "msv_layout_to_mpi";
    const char *down = why_mpi_is_down();
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    if (down || !layout) {
        msv_fail(call, site, down ? MSV_ERR_STATE : MSV_ERR_ARGUMENT, "%s",
                 down ? down : "the layout is NULL");
        return whole;
    }
    exporter job = exporter_for(layout->facts.type);
    MPI_Datatype unmoved = export_shape(&job, layout->whole.shape, layout->facts.bytes);
    if (unmoved != MPI_DATATYPE_NULL) {
        MPI_Type_create_hindexed_block(1, 1, (const MPI_Aint[]){layout->whole.offset}, unmoved, &whole);
        MPI_Type_free(&unmoved);
        MPI_Type_commit(&whole);
    } else if (job.datatypes > MOST_DATATYPES) {
        msv_fail(call, site, MSV_ERR_COUNT, "the layout needs over 2^20 datatypes, or a list of over %d",
                 INT_MAX);
    } else {
        msv_fail(call, site, MSV_ERR_MEMORY, "there is no memory for the datatype");
    }
    return whole;
}
