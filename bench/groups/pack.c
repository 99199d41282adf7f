/* Packing and unpacking within one process. */
#include "compare/compare.h"
#include "work/shape.h"

#include <stddef.h>

typedef struct copy {
    bench_array scattered, packed;
    bool packing;
} copy;

BENCH_LOOP(pack_by_missive, const copy *c, msv_pack(c->scattered.buffer, c->packed.buffer))
BENCH_LOOP(unpack_by_missive, const copy *c, msv_unpack(c->packed.buffer, c->scattered.buffer))

#if MSV_HAVE_MPI
#define SCATTERED c->scattered.base, 1, c->scattered.type
#define PACKED                                           \
    c->packed.base, (int)c->packed.shape.bytes, &(int) { \
        0                                                \
    }
BENCH_LOOP(pack_by_mpi, const copy *c, MPI_Pack(SCATTERED, PACKED, MPI_COMM_WORLD))
BENCH_LOOP(unpack_by_mpi, const copy *c, MPI_Unpack(PACKED, SCATTERED, MPI_COMM_WORLD))
BENCH_LOOP(pack_by_hand, const copy *c,
           c->scattered.shape.pack(&c->scattered.shape, c->packed.base, c->scattered.base))
BENCH_LOOP(unpack_by_hand, const copy *c,
           c->scattered.shape.unpack(&c->scattered.shape, c->scattered.base, c->packed.base))
#endif

static void produce(void *state) {
    const copy *c = state;
    bench_array_touch(c->packing ? &c->scattered : &c->packed, true);
}

static void consume(void *state) {
    const copy *c = state;
    bench_array_touch(c->packing ? &c->packed : &c->scattered, false);
}

static void reset(void *state) {
    const copy *c = state;
    bench_array_fill(c->packing ? &c->scattered : &c->packed, bench_epoch, 0);
    bench_array_spoil(c->packing ? &c->packed : &c->scattered);
}

static bool check(void *state) {
    const copy *c = state;
    return bench_array_holds(c->packing ? &c->packed : &c->scattered, bench_epoch, BENCH_POISON);
}

static void measure(bench_shape shape, bool packing) {
    bench_shape contiguous = bench_contiguous(shape.bytes);
    if (shape.block)
        contiguous.element = shape.element;
    copy c = {bench_array_make(&shape), bench_array_make(&contiguous), .packing = packing};
    bench_measure(&(bench_race){&c, packing ? pack_by_missive : unpack_by_missive, .reset = reset,
                                .check = check, .produce = produce, .consume = consume,
                                BENCH_RIVALS({"datatype", packing ? pack_by_mpi : unpack_by_mpi},
                                             {"hand packing", packing ? pack_by_hand : unpack_by_hand})});
    bench_shape_free(&shape);
}

typedef struct atom {
    double position[3], velocity[3], force[3];
    int id, cell;
    double history[12];
    double charge;
    double spare[9];
} atom;

#define SENT_FIELDS(X) X(position) X(id) X(charge)
#define FIELD_BYTES(field) sizeof(((atom *)NULL)->field)
enum { SENT_BYTES = FIELD_BYTES(position) + FIELD_BYTES(id) + FIELD_BYTES(charge) };

MSV_INLINE void fields(const bench_shape *shape, char *placed, char *packed, bool packing) {
#define MOVE(field)                                                                  \
    bench_move(placed + offsetof(atom, field), packed, FIELD_BYTES(field), packing); \
    packed += FIELD_BYTES(field);
    for (size_t i = 0; i < shape->blocks; i++, placed += sizeof(atom)) {
        SENT_FIELDS(MOVE)
    }
}
BENCH_MOVERS(fields)

static void fields_row(size_t atoms, bool packing) {
    if (!bench_row(atoms * SENT_BYTES, 2 * atoms * sizeof(atom), "%s 3 fields of %zu B structs",
                   packing ? "pack" : "unpack", sizeof(atom)))
        return;
    bench_shape shape = {.bytes = atoms * SENT_BYTES,
                         .extent = atoms * sizeof(atom),
                         .element = msv_type_of(atom),
                         .layout = msv_layout_fields(atom, atoms, position, id, charge),
                         .pack = fields_pack,
                         .unpack = fields_unpack,
                         .blocks = atoms};
#if MSV_HAVE_MPI
#define OFFSET(field) offsetof(atom, field),
    MPI_Datatype one = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(3, (const int[]){3, 1, 1}, (const MPI_Aint[]){SENT_FIELDS(OFFSET)},
                           (const MPI_Datatype[]){MPI_DOUBLE, MPI_INT, MPI_DOUBLE}, &one);
    MPI_Type_create_hvector((int)atoms, 1, sizeof(atom), one, &shape.type);
    MPI_Type_commit(&shape.type);
    MPI_Type_free(&one);
#endif
    measure(shape, packing);
}

static void row(size_t block, size_t bytes, bool packing) {
    if (bench_row(bytes, 4 * bytes, "%s blocks of %zu B", packing ? "pack" : "unpack", block))
        measure(bench_strided(bytes / block, block, 2 * block), packing);
}

static void run(void) {
    static const size_t blocks[] = {1, 2, 4, 8, 24, 64, 512};
    static const size_t sizes[] = {12 * BENCH_KIB, 3 * BENCH_MIB};
    for (size_t i = 0; i < MSV_LENGTH(blocks); i++) {
        for (size_t j = 0; j < MSV_LENGTH(sizes); j++) {
            row(blocks[i], sizes[j], true);
            row(blocks[i], sizes[j], false);
        }
    }
    for (size_t atoms = 100; atoms <= 40000; atoms *= 20) {
        fields_row(atoms, true);
        fields_row(atoms, false);
    }
}

BENCH_GROUP(pack) = {{"pack", "msv_pack and msv_unpack, against MPI_Pack and hand loops", .order = 77}, run};
