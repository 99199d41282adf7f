#include "work/shape.h"

#include "harness/payload.h"

#include <string.h>

MSV_INLINE void move_blocks(size_t blocks, size_t block, size_t stride, char *placed, char *packed,
                            bool packing) {
    for (size_t i = 0; i < blocks; i++)
        bench_move(placed + i * stride, packed + i * block, block, packing);
}

#define KNOWN_BLOCKS(X) X(1) X(2) X(3) X(4) X(8) X(12) X(16) X(20) X(24) X(32) X(40) X(64) X(100) X(128)

/* The compiler is told the block size, as it would be in an application, and also a stride of two blocks.
 * Longer blocks go faster through the C library's memcpy. */
MSV_INLINE void strided(const bench_shape *shape, char *placed, char *packed, bool packing) {
#define KNOWN(block)                                                                   \
    case block:                                                                        \
        if (shape->stride == 2 * (block))                                              \
            move_blocks(shape->blocks, block, 2 * (block), placed, packed, packing);   \
        else                                                                           \
            move_blocks(shape->blocks, block, shape->stride, placed, packed, packing); \
        break;
    switch (shape->block) {
        KNOWN_BLOCKS(KNOWN)
    default:
        move_blocks(shape->blocks, shape->block, shape->stride, placed, packed, packing);
    }
#undef KNOWN
}
BENCH_MOVERS(strided)

#if MSV_HAVE_MPI
static MPI_Datatype mpi_element(msv_type element) {
    if (element.kind != MSV_KIND_REAL)
        return MPI_BYTE;
    return element.size == sizeof(double) ? MPI_DOUBLE : MPI_FLOAT;
}
#endif

bench_shape bench_strided(size_t blocks, size_t block, size_t stride) {
    const size_t size = (block | stride) % 8 == 0 ? 8 : (block | stride) % 4 == 0 ? 4 : 1;
    const msv_type element = msv_type_make(size > 1 ? MSV_KIND_REAL : MSV_KIND_UNSIGNED, size);
    bench_shape shape = {
        .bytes = blocks * block,
        .extent = blocks * stride,
        .layout = msv_layout_strided_at(element, blocks, block / size, (ptrdiff_t)(stride / size), MSV_HERE),
        .element = element,
        .pack = strided_pack,
        .unpack = strided_unpack,
        .blocks = blocks,
        .block = block,
        .stride = stride};
#if MSV_HAVE_MPI
    MPI_Type_vector((int)blocks, (int)(block / size), (int)(stride / size), mpi_element(element),
                    &shape.type);
    MPI_Type_commit(&shape.type);
#endif
    return shape;
}

void bench_shape_free(bench_shape *shape) {
    if (shape->layout) {
        msv_layout_free(shape->layout);
        BENCH_IF_MPI(MPI_Type_free(&shape->type);)
    }
    *shape = (bench_shape){0};
}

static bool all_equal(const char *data, size_t bytes, unsigned char value) {
    return bytes == 0 || ((unsigned char)data[0] == value && memcmp(data, data + 1, bytes - 1) == 0);
}

static void find_stretches(bench_array *array) {
    const size_t extent = array->shape.extent;
    memset(array->packed, 1, array->shape.bytes);
    bench_array_unpack(array);
    array->stretches = bench_alloc((extent / MSV_LINE + 2) * sizeof *array->stretches);
    size_t *next = array->stretches;
    for (size_t at = 0; at < extent; at += MSV_LINE) {
        const size_t length = msv_min_size(MSV_LINE, extent - at);
        if (all_equal(array->memory + at, length, 0))
            continue;
        if (next == array->stretches || next[-2] + next[-1] != at) {
            *next = at;
            next += 2;
        }
        next[-1] += length;
    }
    array->stretch_count = (size_t)(next - array->stretches) / 2;
}

bench_array bench_array_make(const bench_shape *shape) {
    bench_array array = {.shape = *shape, .memory = bench_alloc(shape->extent)};
    array.base = array.memory + shape->origin;
    if (shape->layout) {
        array.packed = bench_alloc(shape->bytes);
        array.buffer = msv_buffer_view(array.base, shape->element, false, shape->layout);
        BENCH_IF_MPI(array.type = shape->type; array.count = 1;)
    } else {
        array.packed = array.base;
        array.buffer = msv_buffer_as(shape->element, msv_bytes(array.base, shape->bytes));
        BENCH_IF_MPI(array.type = mpi_element(shape->element); array.count = (int)array.buffer.count;)
    }
    if (bench_touching)
        find_stretches(&array);
    return array;
}

void bench_array_spoil(const bench_array *array) {
    memset(array->memory, BENCH_POISON, array->shape.extent);
    if (array->shape.layout)
        memset(array->packed, BENCH_POISON, array->shape.bytes);
}

void bench_array_fill(const bench_array *array, uint64_t seed, unsigned char gap) {
    memset(array->memory, gap, array->shape.extent);
    bench_fill(array->packed, array->shape.bytes, seed);
    bench_array_unpack(array);
}

bool bench_array_holds(const bench_array *array, uint64_t seed, unsigned char gap) {
    bench_array_pack(array);
    const bool arrived = bench_filled(array->packed, array->shape.bytes, seed);
    /* With the payload painted over, any other byte is a gap that was written to. */
    memset(array->packed, gap, array->shape.bytes);
    bench_array_unpack(array);
    return arrived && all_equal(array->memory, array->shape.extent, gap);
}

void bench_array_touch(const bench_array *array, bool writing) {
    for (size_t i = 0; i < array->stretch_count; i++) {
        char *start = array->memory + array->stretches[2 * i];
        if (writing)
            bench_rewrite(start, array->stretches[2 * i + 1]);
        else
            bench_read(start, array->stretches[2 * i + 1]);
    }
}
