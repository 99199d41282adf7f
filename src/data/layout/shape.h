/* The canonical form of a layout: a tree of shapes whose leaves are runs of bytes. */
#ifndef MSV_DATA_LAYOUT_SHAPE_H
#define MSV_DATA_LAYOUT_SHAPE_H

#include "data/pack/kernels.h"

#include <missive/layout.h>
#include <stdatomic.h>

/* The bound on sizes and offsets, which leaves room to add a few of them. */
#define MSV_LAYOUT_REACH (PTRDIFF_MAX / 8)

typedef enum msv_flaw {
    MSV_FLAW_NONE,
    MSV_FLAW_MEMORY,
    MSV_FLAW_REACH,
    MSV_FLAW_DEPTH,
    MSV_FLAW_UNDECIDED /* overlap could not be decided within the limit on work */
} msv_flaw;

typedef enum msv_overlap { MSV_DISJOINT, MSV_OVERLAP_UNKNOWN, MSV_OVERLAPPING } msv_overlap;

typedef enum msv_shape_kind {
    MSV_SHAPE_STRIDED, /* `count` items, `stride` apart */
    MSV_SHAPE_INDEXED, /* `count` items at listed offsets */
    MSV_SHAPE_JOINED   /* `count` parts that differ */
} msv_shape_kind;

/* How the items of a shape move. */
typedef enum msv_method {
    MSV_BY_ITEM,      /* one after the other */
    MSV_BY_BLOCK,     /* they are runs of bytes: one kernel call */
    MSV_BY_ROW,       /* they are short rows of blocks: one kernel call */
    MSV_BY_PAIRS,     /* they are rows of pairs of short blocks: one kernel call */
    MSV_BY_RUN,       /* they have a few runs: a call for each run, over many items */
    MSV_BY_FIELDS,    /* they have a few short runs, at a stride: one call */
    MSV_BY_STRIP,     /* they interleave: as many together as lie within MSV_STRIP_BYTES */
    MSV_BY_SHORT_RUNS /* they are the parts of a join, and all short runs: one kernel call */
} msv_method;

enum { MSV_STRIP_BYTES = 256 };

typedef struct msv_pack_plan {
    msv_method method;
    unsigned block_class;
    ptrdiff_t ahead;   /* how far to prefetch along a stride */
    msv_window window; /* tried first */
    msv_fields fields; /* of MSV_BY_FIELDS */
    size_t grain;      /* see msv_layout_facts */
    size_t runs;       /* of bytes, in the whole shape */
} msv_pack_plan;

/* Offsets count from the shape's first byte in packed order. A shape has at least two items or parts. */
struct msv_shape {
    msv_shape_kind kind;
    size_t count;
    size_t bytes;
    msv_shape *item; /* NULL for a run of bytes */
    size_t item_bytes;
    ptrdiff_t stride;
    const int32_t *near; /* the offsets of an indexed shape where they fit, else `far` */
    const ptrdiff_t *far;
    msv_shape_part *parts;
    msv_pack_plan plan;

    ptrdiff_t low, high;
    size_t gap;          /* the minimum distance between two items */
    size_t boxes;        /* leaves, with indices and parts multiplied out but not strides */
    msv_overlap overlap; /* as far as bounds and gaps tell */
    unsigned depth;
    atomic_size_t references;
};

/* A shape or a run of bytes, at an offset; or the reason why there is none. It owns one reference. */
typedef struct msv_piece {
    msv_shape *shape;
    size_t bytes;
    ptrdiff_t offset;
    msv_flaw flaw;
} msv_piece;

static inline ptrdiff_t msv_item_offset(const msv_shape *shape, size_t index) {
    if (shape->kind == MSV_SHAPE_STRIDED)
        return (ptrdiff_t)index * shape->stride;
    return shape->near ? shape->near[index] : shape->far[index];
}

static inline size_t msv_part_bytes(const msv_shape_part *part) {
    return part[1].start - part[0].start;
}

/* The bounds of a shape, or of a run of `bytes` if `shape` is NULL. */
static inline ptrdiff_t msv_shape_low(const msv_shape *shape) {
    return shape ? shape->low : 0;
}

static inline ptrdiff_t msv_shape_high(const msv_shape *shape, size_t bytes) {
    return shape ? shape->high : (ptrdiff_t)bytes;
}

/* An item or a part. */
typedef struct msv_child {
    msv_shape *shape;
    size_t bytes;
    ptrdiff_t offset;
    size_t start;
} msv_child;

static inline msv_child msv_child_of(const msv_shape *shape, size_t index) {
    if (shape->kind != MSV_SHAPE_JOINED)
        return (msv_child){shape->item, shape->item_bytes, msv_item_offset(shape, index),
                           index * shape->item_bytes};
    const msv_shape_part *part = &shape->parts[index];
    return (msv_child){part->shape, msv_part_bytes(part), part->offset, part->start};
}

static inline size_t msv_magnitude(ptrdiff_t value) {
    return value < 0 ? 0 - (size_t)value : (size_t)value;
}

/* `count` times `size`; a product out of reach stays out of reach, and does not wrap. */
static inline ptrdiff_t msv_scaled(ptrdiff_t count, size_t size) {
    ptrdiff_t product;
    return __builtin_mul_overflow(count, size, &product) ? PTRDIFF_MAX : product;
}

/* Every function that takes a piece takes over its reference, and returns any flaw that it has. Strides and
 * offsets are in bytes. */
msv_piece msv_piece_run(size_t count, size_t size);
msv_piece msv_piece_moved(msv_piece piece, ptrdiff_t distance);
msv_piece msv_piece_strided(msv_piece item, size_t count, ptrdiff_t stride);
/* Adds the next slower axis of a subarray, and multiplies `*stride` by that axis's size. */
msv_piece msv_piece_sliced(msv_piece item, msv_slice axis, ptrdiff_t *stride);
/* These two free their list, which comes from msv_allocate. NULL stands for a failed allocation. */
msv_piece msv_piece_indexed(msv_piece item, ptrdiff_t *offsets, size_t count);
msv_piece msv_piece_joined(msv_piece *parts, size_t count);
void msv_piece_drop(msv_piece piece);

/* These two take no reference. The second puts `inner` in place of each `unit` bytes of `outer`. */
msv_piece msv_piece_shared(msv_piece piece);
msv_piece msv_piece_nested(msv_piece outer, size_t unit, msv_piece inner);

/* Sets `gap` and `overlap` of a shape that is otherwise complete. Returns false when memory runs out. */
bool msv_shape_classify(msv_shape *shape);
/* Sets `plan`, after msv_shape_classify. */
void msv_shape_plan(msv_shape *shape);
/* Whether a shape, or a layout of such shapes, is worth prefetching. */
bool msv_outgrows_caches(const msv_shape *shape);
/* Decides exactly whether a shape names some byte twice. */
msv_flaw msv_shape_overlaps(const msv_shape *shape, bool *overlaps);
/* The same for whether two pieces share a byte, though each may name its own twice. It takes no reference. */
msv_flaw msv_pieces_overlap(msv_piece a, msv_piece b, bool *overlap);

#endif
