/* Where a payload lies in memory, said three ways: as a layout, as an MPI datatype and as loops. */
#ifndef BENCH_WORK_SHAPE_H
#define BENCH_WORK_SHAPE_H

#include "harness/job.h"

typedef struct bench_shape bench_shape;

/* Copies between the places of a shape and contiguous memory. */
typedef void bench_mover(const bench_shape *shape, char *restrict to, const char *restrict from);

struct bench_shape {
    size_t bytes;  /* of the payload */
    size_t extent; /* of the memory that holds it */
    size_t origin; /* where in that memory the layout, the datatype and the loops start */
    msv_type element;
    /* The rest is zero for a contiguous payload. */
    msv_layout *layout;
    BENCH_IF_MPI(MPI_Datatype type;)
    bench_mover *pack, *unpack; /* what an MPI programmer writes who does not trust datatypes */
    size_t blocks, block, stride;
    const void *detail; /* for the loops */
};

static inline bench_shape bench_contiguous(size_t bytes) {
    return (bench_shape){.bytes = bytes, .extent = bytes, .element = msv_type_of(unsigned char)};
}

/* `block` and `stride` count bytes. The elements are doubles, floats or bytes: the widest that fit. */
bench_shape bench_strided(size_t blocks, size_t block, size_t stride);
void bench_shape_free(bench_shape *shape);

/* Defines NAME_pack and NAME_unpack from `NAME(shape, placed, packed, packing)`, an inline function that
 * calls bench_move() for each piece. */
#define BENCH_MOVERS(name)                                                                              \
    static void name##_pack(const bench_shape *shape, char *restrict to, const char *restrict from) {   \
        name(shape, msv_unconst(from), to, true);                                                       \
    }                                                                                                   \
    static void name##_unpack(const bench_shape *shape, char *restrict to, const char *restrict from) { \
        name(shape, to, msv_unconst(from), false);                                                      \
    }

MSV_INLINE void bench_move(char *placed, char *packed, size_t bytes, bool packing) {
    __builtin_memcpy(packing ? packed : placed, packing ? placed : packed, bytes);
}

/* Memory of a shape. */
typedef struct bench_array {
    bench_shape shape;
    char *memory;
    char *base;   /* at the shape's origin */
    char *packed; /* room for the packed payload; `base` if that is contiguous */
    msv_buffer buffer;
    BENCH_IF_MPI(MPI_Datatype type; int count;)
    size_t *stretches; /* under --touch: the start and the length of each run of cache lines in use */
    size_t stretch_count;
} bench_array;

/* Its memory comes from bench_alloc(). The shape stays the caller's to free. */
bench_array bench_array_make(const bench_shape *shape);
/* Sets the gaps to `gap` and the payload to the bytes of `seed`. */
void bench_array_fill(const bench_array *array, uint64_t seed, unsigned char gap);
void bench_array_spoil(const bench_array *array);
/* Whether it is as bench_array_fill() would leave it. It is spoilt afterwards. */
bool bench_array_holds(const bench_array *array, uint64_t seed, unsigned char gap);
/* bench_produce() or bench_consume() of the payload. */
void bench_array_touch(const bench_array *array, bool writing);

static inline void bench_array_pack(const bench_array *array) {
    if (array->shape.pack)
        array->shape.pack(&array->shape, array->packed, array->base);
}

static inline void bench_array_unpack(const bench_array *array) {
    if (array->shape.unpack)
        array->shape.unpack(&array->shape, array->base, array->packed);
}

#endif
