/* MPI's datatypes from layouts. */
#include "base/error.h"
#include "base/memory.h"
#include "data/type.h"
#include "transport/mpi/import.h"
#include "transport/mpi/named_type.h"

#include <missive/mpi_layout.h>

enum { LONGEST_COUNT = 1 << 30 };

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
        job->datatypes = MSV_MAX_DATATYPES;
    if (++job->datatypes > MSV_MAX_DATATYPES)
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
    const char *down = msv_why_mpi_is_down();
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
    } else if (job.datatypes > MSV_MAX_DATATYPES) {
        msv_fail(call, site, MSV_ERR_COUNT, "the layout needs over 2^20 datatypes, or a list of over %d",
                 INT_MAX);
    } else {
        msv_fail(call, site, MSV_ERR_MEMORY, "there is no memory for the datatype");
    }
    return whole;
}
