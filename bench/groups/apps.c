/* Ping-pongs of what applications send. The shapes are those of DDTBench (Schneider, Gerstenberger and
 * Hoefler). Sizes in the rows' names are listed fastest first. */
#include "groups/shared.h"

#include "compare/rows.h"

/* A box of `count` elements from `start` on, in an array of `size`; slowest axis first. */
typedef struct box {
    int size[3], start[3], count[3];
} box;

static size_t volume(const int extents[static 3]) {
    return (size_t)extents[0] * (size_t)extents[1] * (size_t)extents[2];
}

static msv_layout *box_layout(const box *b, msv_type element) {
    msv_slice axes[3];
    for (size_t i = 0; i < 3; i++)
        axes[i] = (msv_slice){(size_t)b->size[i], (size_t)b->start[i], (size_t)b->count[i]};
    return msv_layout_subarray_at(element, axes, 3, MSV_HERE);
}

#if MSV_HAVE_MPI
static MPI_Datatype box_type(const box *b, MPI_Datatype element) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(3, b->size, b->count, b->start, MPI_ORDER_C, element, &type);
    return type;
}

/* Frees the parts. */
static MPI_Datatype joined_type(size_t count, MPI_Datatype *parts, const size_t *offsets) {
    enum { MOST_PARTS = 9 };
    int ones[MOST_PARTS] = {0};
    MPI_Aint places[MOST_PARTS] = {0};
    for (size_t i = 0; i < count; i++) {
        ones[i] = 1;
        places[i] = (MPI_Aint)offsets[i];
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_struct((int)count, ones, places, parts, &type);
    MPI_Type_commit(&type);
    for (size_t i = 0; i < count; i++)
        MPI_Type_free(&parts[i]);
    return type;
}
#endif

/* Frees the layouts. */
static msv_layout *joined_layout(size_t count, msv_layout **layouts, const size_t *offsets, size_t extent) {
    const char *model = bench_alloc(extent); /* a join keeps only the distances between its arrays */
    msv_part *parts = bench_alloc(count * sizeof *parts);
    for (size_t i = 0; i < count; i++)
        parts[i] = (msv_part){model + offsets[i], layouts[i]};
    msv_layout *joined = msv_layout_join_at(parts, count, MSV_HERE);
    for (size_t i = 0; i < count; i++)
        msv_layout_free(layouts[i]);
    return joined;
}

/* Gives the end of what was packed. */
MSV_INLINE char *move_box(const box *b, size_t element, size_t row_bytes, char *placed, char *packed,
                          bool packing) {
    const size_t row = (size_t)b->size[2] * element;
    const size_t plane = (size_t)b->size[1] * row;
    const size_t planes = (size_t)b->count[0];
    const size_t rows = (size_t)b->count[1];
    placed += (size_t)b->start[0] * plane + (size_t)b->start[1] * row + (size_t)b->start[2] * element;
    for (size_t z = 0; z < planes; z++)
        for (size_t y = 0; y < rows; y++, packed += row_bytes)
            bench_move(placed + z * plane + y * row, packed, row_bytes, packing);
    return packed;
}

MSV_INLINE void face(const bench_shape *shape, char *placed, char *packed, bool packing) {
    const box *b = shape->detail;
    if (b->count[2] == 1)
        move_box(b, sizeof(double), sizeof(double), placed, packed, packing);
    else
        move_box(b, sizeof(double), (size_t)b->count[2] * sizeof(double), placed, packed, packing);
}
BENCH_MOVERS(face)

static void multigrid_row(const int size[static 3], size_t axis) {
    box b = {{size[0], size[1], size[2]}, {1, 1, 1}, {size[0] - 2, size[1] - 2, size[2] - 2}};
    b.count[axis] = 1;
    bench_shape shape = {.bytes = volume(b.count) * sizeof(double),
                         .extent = volume(b.size) * sizeof(double),
                         .element = msv_type_of(double),
                         .pack = face_pack,
                         .unpack = face_unpack,
                         .detail = &b};
    if (!bench_row(shape.bytes, shape.extent, "NAS MG %c %dx%dx%d", "zyx"[axis], size[2], size[1], size[0]))
        return;
    shape.layout = box_layout(&b, shape.element);
    BENCH_IF_MPI(shape.type = box_type(&b, MPI_DOUBLE); MPI_Type_commit(&shape.type);)
    bench_measure_pingpong(shape, NULL, BENCH_TYPE_OR_HAND);
}

enum { WEATHER_VOLUMES = 5, WEATHER_ARRAYS = 9 };
static const box weather_volume = {{52, 65, 32}, {4, 0, 4}, {44, 65, 3}};
static const box weather_surface = {{1, 52, 32}, {0, 4, 4}, {1, 44, 3}};

MSV_INLINE void weather(const bench_shape *shape, char *placed, char *packed, bool packing) {
    const size_t *offsets = shape->detail;
    for (size_t i = 0; i < WEATHER_VOLUMES; i++)
        packed = move_box(&weather_volume, sizeof(float), 12, placed + offsets[i], packed, packing);
    for (size_t i = WEATHER_VOLUMES; i < WEATHER_ARRAYS; i++)
        packed = move_box(&weather_surface, sizeof(float), 12, placed + offsets[i], packed, packing);
}
BENCH_MOVERS(weather)

static void weather_row(void) {
    size_t offsets[WEATHER_ARRAYS];
    const box *boxes[WEATHER_ARRAYS];
    bench_shape shape = {
        .element = msv_type_of(float), .pack = weather_pack, .unpack = weather_unpack, .detail = offsets};
    for (size_t i = 0; i < WEATHER_ARRAYS; i++) {
        boxes[i] = i < WEATHER_VOLUMES ? &weather_volume : &weather_surface;
        offsets[i] = shape.extent;
        shape.extent += volume(boxes[i]->size) * sizeof(float);
        shape.bytes += volume(boxes[i]->count) * sizeof(float);
    }
    if (!bench_row(shape.bytes, shape.bytes, "WRF x"))
        return;
    msv_layout *layouts[WEATHER_ARRAYS];
    BENCH_IF_MPI(MPI_Datatype types[WEATHER_ARRAYS];)
    for (size_t i = 0; i < WEATHER_ARRAYS; i++) {
        layouts[i] = box_layout(boxes[i], shape.element);
        BENCH_IF_MPI(types[i] = box_type(boxes[i], MPI_FLOAT);)
    }
    shape.layout = joined_layout(WEATHER_ARRAYS, layouts, offsets, shape.extent);
    BENCH_IF_MPI(shape.type = joined_type(WEATHER_ARRAYS, types, offsets);)
    bench_measure_pingpong(shape, NULL, BENCH_TYPE_OR_HAND);
}

#if MSV_HAVE_MPI
static MPI_Datatype indexed_type(const int *indices, int count, int width, MPI_Datatype element) {
    MPI_Datatype row = MPI_DATATYPE_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(width, element, &row);
    MPI_Type_create_indexed_block(count, 1, indices, row, &type);
    MPI_Type_free(&row);
    return type;
}
#endif

/* A position array, then the scalar arrays. */
enum { ATOMS = 3534, SENT_ATOMS = 3062, ATOM_ARRAYS = 6, ATOM_DOUBLES = 8 };

MSV_INLINE void atoms(const bench_shape *shape, char *placed, char *packed, bool packing) {
    const int *list = shape->detail;
    const size_t real = sizeof(double);
    for (size_t i = 0; i < SENT_ATOMS; i++)
        bench_move(placed + 3 * real * (size_t)list[i], packed + 3 * real * i, 3 * real, packing);
    for (size_t array = 3; array < ATOM_DOUBLES; array++)
        for (size_t i = 0; i < SENT_ATOMS; i++)
            bench_move(placed + real * (array * ATOMS + (size_t)list[i]),
                       packed + real * (array * SENT_ATOMS + i), real, packing);
}
BENCH_MOVERS(atoms)

static void atoms_row(void) {
    bench_shape shape = {.bytes = sizeof(double[ATOM_DOUBLES][SENT_ATOMS]),
                         .extent = sizeof(double[ATOM_DOUBLES][ATOMS]),
                         .element = msv_type_of(double),
                         .pack = atoms_pack,
                         .unpack = atoms_unpack};
    if (!bench_row(shape.bytes, 2 * shape.extent, "LAMMPS"))
        return;
    const int *list = bench_shuffled(ATOMS, 1);
    size_t offsets[ATOM_ARRAYS];
    msv_layout *layouts[ATOM_ARRAYS];
    BENCH_IF_MPI(MPI_Datatype types[ATOM_ARRAYS];)
    for (size_t i = 0; i < ATOM_ARRAYS; i++) {
        offsets[i] = i ? (i + 2) * sizeof(double[ATOMS]) : 0;
        layouts[i] = msv_layout_indexed(double, msv_span(list, SENT_ATOMS), .width = i ? 1 : 3);
        BENCH_IF_MPI(types[i] = indexed_type(list, SENT_ATOMS, i ? 1 : 3, MPI_DOUBLE);)
    }
    shape.detail = list;
    shape.layout = joined_layout(ATOM_ARRAYS, layouts, offsets, shape.extent);
    BENCH_IF_MPI(shape.type = joined_type(ATOM_ARRAYS, types, offsets);)
    bench_shape received = bench_contiguous(shape.bytes);
    received.element = shape.element;
    bench_measure_pingpong(shape, &received, BENCH_TYPE_OR_HAND);
}

MSV_INLINE void points(const bench_shape *shape, char *placed, char *packed, bool packing) {
    const int *list = shape->detail;
    for (size_t i = 0, count = shape->blocks; i < count; i++)
        bench_move(placed + sizeof(float) * (size_t)list[i], packed + sizeof(float) * i, sizeof(float),
                   packing);
}
BENCH_MOVERS(points)

static void points_row(void) {
    enum { POINTS = 88881, SENT_POINTS = 3225 };
    bench_shape shape = {.bytes = sizeof(float[SENT_POINTS]),
                         .extent = sizeof(float[POINTS]),
                         .element = msv_type_of(float),
                         .pack = points_pack,
                         .unpack = points_unpack,
                         .blocks = SENT_POINTS};
    if (!bench_row(shape.bytes, shape.extent, "SPECFEM3D indexed"))
        return;
    const int *list = bench_shuffled(POINTS, 2);
    shape.detail = list;
    shape.layout = msv_layout_indexed(float, msv_span(list, SENT_POINTS));
    BENCH_IF_MPI(shape.type = indexed_type(list, SENT_POINTS, 1, MPI_FLOAT); MPI_Type_commit(&shape.type);)
    bench_measure_pingpong(shape, NULL, BENCH_TYPE_OR_HAND);
}

static void strided_row(const char *name, size_t blocks, size_t block, size_t stride) {
    if (bench_row(blocks * block, blocks * stride, "%s", name))
        bench_measure_pingpong(bench_strided(blocks, block, stride), NULL, BENCH_TYPE_OR_HAND);
}

static void run(void) {
    static const size_t lu_sizes[] = {33, 162, 1020};
    for (size_t i = 0; i < MSV_LENGTH(lu_sizes); i++)
        strided_row("NAS LU y", lu_sizes[i], sizeof(double[5]), sizeof(double[5]) * (lu_sizes[i] + 2));
    static const int multigrid_sizes[][3] = {{18, 18, 34}, {66, 66, 130}, {130, 130, 258}};
    for (size_t axis = 3; axis-- > 0;)
        for (size_t i = 0; i < MSV_LENGTH(multigrid_sizes); i++)
            multigrid_row(multigrid_sizes[i], axis);
    strided_row("MILC", 32, 3072, 49152);
    weather_row();
    atoms_row();
    points_row();
    strided_row("SPECFEM3D strided", 7600, 12, 24);
    bench_transpose_row(256);
    bench_transpose_row(1024);
}

BENCH_GROUP(apps) = {{"apps", "layouts of NAS, MILC, WRF, LAMMPS, SPECFEM3D and an FFT", .order = 23}, run};
