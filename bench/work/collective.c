/* The buffers of a collective, and what they must hold after it. */
#include "work/collective.h"

#include <stdio.h>
#include <string.h>

enum { NAME_SIZE = 48 };

static bool has(const bench_call *call, unsigned trait) {
    return call->collective->traits & trait;
}

static size_t element_size(const bench_setup *setup) {
    return setup->bytes % sizeof(double) == 0 ? sizeof(double) : 1;
}

static size_t blocks_of(const bench_setup *setup, unsigned trait) {
    const int size = msv_size(setup->comm ? setup->comm : bench_job.world);
    return bench_collectives[setup->collective].traits & trait ? (size_t)size : 1;
}

size_t bench_call_memory(const bench_setup *setup) {
    /* The world's size, since all ranks must agree; and a copy, which MPI or a vector may make. */
    const unsigned traits = bench_collectives[setup->collective].traits;
    const size_t blocks = traits & (BENCH_SENDS_EACH | BENCH_GETS_EACH) ? (size_t)bench_job.size : 1;
    return (setup->kind == BENCH_VIEW ? 7 : 3) * blocks * setup->bytes;
}

static bench_array make_array(const bench_setup *setup, size_t blocks) {
    const size_t element = element_size(setup);
    const size_t count = blocks * setup->bytes / element;
    bench_shape shape = bench_contiguous(blocks * setup->bytes);
    if (setup->kind == BENCH_BYTES)
        shape.element = msv_type_make(MSV_KIND_BYTES, 1);
    else if (element == sizeof(double))
        shape.element = msv_type_of(double);
    if (setup->kind == BENCH_VIEW) {
        shape = bench_strided(count, element, 2 * element);
    } else if (setup->kind == BENCH_UNALIGNED) {
        shape.origin = element;
        shape.extent += element;
    }
    return bench_array_make(&shape);
}

static int *make_counts(const bench_call *call, size_t first, size_t step) {
    int *counts = bench_alloc((size_t)call->size * sizeof *counts);
    for (int i = 0; i < call->size; i++)
        counts[i] = (int)(first + step * (size_t)i);
    return counts;
}

/* Where this rank's contribution lies: in place, that is within the destination. */
static char *source_of(const bench_call *call) {
    const bool own_block =
        call->setup.kind == BENCH_IN_PLACE && !has(call, BENCH_SENDS_EACH) && has(call, BENCH_GETS_EACH);
    return call->out.packed + (own_block ? (size_t)call->rank * call->setup.bytes : 0);
}

static size_t sent_bytes(const bench_call *call) {
    return blocks_of(&call->setup, BENCH_SENDS_EACH) * call->setup.bytes;
}

static void describe_to_missive(bench_call *call) {
    const size_t element = element_size(&call->setup);
    call->send = call->out.buffer;
    call->recv = call->in.buffer;
    const size_t count = call->setup.kind == BENCH_BYTES ? call->setup.bytes : call->setup.bytes / element;
    call->counts = msv_span(make_counts(call, count, 0), call->size);
    if (call->setup.kind == BENCH_VALUE)
        call->send.form = MSV_FORM_VALUE;
    if (call->setup.kind == BENCH_IN_PLACE) {
        call->send.data = source_of(call);
        call->send.count = sent_bytes(call) / element;
    }
    if (bench_call_learns_counts(call)) {
        const msv_type type = msv_type_make(call->recv.kind, call->recv.size);
        msv_vec_reserve_at(&call->vector, element, call->recv.count + 1, MSV_HERE);
        call->vector.len = call->recv.count;
        memset(call->vector.data, 0, call->in.shape.bytes);
        call->recv = msv_buffer_make(call->setup.kind == BENCH_INTO ? MSV_FORM_INTO : MSV_FORM_APPEND,
                                     &call->vector, element, type, false);
    }
}

#if MSV_HAVE_MPI
/* A view is one datatype a block, or else elements that the program packs. */
static void aim_mpi_side(const bench_call *call, bench_mpi_side *side, const bench_array *array) {
    const bool typed = call->setup.kind == BENCH_VIEW && !call->by_hand;
    side->data = typed ? array->base : array->packed;
    side->type = typed ? call->block_type : call->element;
    side->count = typed ? 1 : (int)(call->setup.bytes / element_size(&call->setup));
    for (int i = 0; i < call->size && has(call, BENCH_COUNTED); i++) {
        side->counts[i] = side->count;
        side->displs[i] = i * side->count;
    }
}

static void aim_mpi(bench_call *call, bool packs) {
    call->by_hand = packs;
    aim_mpi_side(call, &call->mpi_send, &call->out);
    aim_mpi_side(call, &call->mpi_recv, &call->in);
    if (call->setup.kind == BENCH_IN_PLACE)
        call->mpi_send.data = MPI_IN_PLACE; /* NOLINT(performance-no-int-to-ptr): MPICH's definition */
}

static void describe_to_mpi(bench_call *call) {
    const size_t element = element_size(&call->setup);
    call->mpi_comm = call->setup.comm ? msv_to_mpi(call->comm) : MPI_COMM_WORLD;
    call->element = element == sizeof(double) ? MPI_DOUBLE : MPI_BYTE;
    if (call->setup.kind == BENCH_VIEW) {
        bench_shape block = bench_strided(call->setup.bytes / element, element, 2 * element);
        MPI_Type_create_resized(block.type, 0, (MPI_Aint)block.extent, &call->block_type);
        MPI_Type_commit(&call->block_type);
        bench_shape_free(&block);
    }
    bench_mpi_side *sides[] = {&call->mpi_send, &call->mpi_recv};
    for (size_t i = 0; i < MSV_LENGTH(sides); i++)
        *sides[i] = (bench_mpi_side){.counts = make_counts(call, 0, 0), .displs = make_counts(call, 0, 0)};
    aim_mpi(call, false);
}

/* The rival for a view that packs by hand. */
static void by_hand(void *call, size_t rounds) {
    bench_call *self = call;
    const bool chores = self->chores;
    self->chores = true;
    aim_mpi(self, true);
    self->collective->mpi[self->setup.started](self, rounds);
    aim_mpi(self, false);
    self->chores = chores;
}
#endif

static bench_call *make_call(const bench_setup *setup) {
    bench_call *call = bench_alloc(sizeof *call);
    call->setup = *setup;
    call->collective = &bench_collectives[setup->collective];
    call->comm = setup->comm ? setup->comm : bench_job.world;
    call->rank = msv_rank(call->comm);
    call->size = msv_size(call->comm);
    call->roots = setup->fixed_root ? 1 : call->size;
    call->chores = bench_touching || setup->kind == BENCH_APPEND;
    const size_t out_blocks = blocks_of(setup, BENCH_SENDS_EACH);
    const size_t in_blocks = blocks_of(setup, BENCH_GETS_EACH);
    if (has(call, BENCH_ONE_BUFFER) || setup->kind == BENCH_IN_PLACE) {
        call->out = call->in = make_array(setup, msv_max_size(out_blocks, in_blocks));
    } else {
        call->out = make_array(setup, out_blocks);
        call->in = make_array(setup, in_blocks);
    }
    describe_to_missive(call);
    BENCH_IF_MPI(describe_to_mpi(call);)
    return call;
}

static void release(void *state) {
    bench_call *call = state;
    BENCH_IF_MPI(if (call->setup.kind == BENCH_VIEW) MPI_Type_free(&call->block_type);)
    if (call->in.memory != call->out.memory)
        bench_shape_free(&call->in.shape);
    bench_shape_free(&call->out.shape);
    msv_vec_release(&call->vector);
}

static bool sends(const bench_call *call, int root) {
    return call->collective->flow != BENCH_FROM_ROOT || call->rank == root;
}

static bool receives(const bench_call *call) {
    if (call->collective->flow == BENCH_TO_ROOT)
        return call->rank == call->root;
    return !has(call, BENCH_ONE_BUFFER) || call->rank != call->root;
}

void bench_call_prepare(bench_call *call, bool missive) {
    if (missive && call->setup.kind == BENCH_APPEND)
        call->vector.len = 0;
    if (!sends(call, call->root))
        return;
    if (call->in_vector && has(call, BENCH_ONE_BUFFER))
        bench_produce(call->vector.data, call->setup.bytes);
    else if (call->setup.kind == BENCH_VIEW)
        bench_array_touch(&call->out, true);
    else
        bench_produce(source_of(call), sent_bytes(call));
    if (call->by_hand)
        bench_array_pack(&call->out);
}

void bench_call_finish(bench_call *call) {
    if (!receives(call))
        return;
    if (call->by_hand)
        bench_array_unpack(&call->in);
    if (call->in_vector)
        bench_consume(call->vector.data, call->in.shape.bytes);
    else
        bench_array_touch(&call->in, false);
}

/* Rank r adds r + 1 times this. All sums are whole numbers, and so exact in any order. */
static double summand(size_t index) {
    return (double)(1 + (((uint32_t)(index + bench_epoch) * 2654435761U) >> 12));
}

static void reset(void *call) {
    bench_call *self = call;
    const size_t bytes = self->setup.bytes;
    bench_array_spoil(&self->in);
    if (self->vector.data)
        memset(self->vector.data, BENCH_POISON, self->in.shape.bytes);
    if (!sends(self, (self->root + 1) % self->roots) && has(self, BENCH_ONE_BUFFER))
        return;
    char *source = source_of(self);
    if (has(self, BENCH_SUMS)) {
        for (size_t i = 0; i < sent_bytes(self) / sizeof(double); i++)
            ((double *)(void *)source)[i] = (self->rank + 1) * summand(i);
    } else {
        for (size_t block = 0; block < blocks_of(&self->setup, BENCH_SENDS_EACH); block++)
            bench_fill(source + block * bytes, bytes, bench_seed(self->rank, block));
    }
    if (self->vector.data && has(self, BENCH_ONE_BUFFER))
        memcpy(self->vector.data, source, bytes);
    bench_array_unpack(&self->out);
    /* A rival that packs by hand must not find the work done. */
    if (self->setup.kind == BENCH_VIEW)
        memset(self->out.packed, BENCH_POISON, self->out.shape.bytes);
}

static bool holds_sums(const bench_call *call, const double *sums, size_t block) {
    const bench_flow flow = call->collective->flow;
    const int ranks = flow == BENCH_UP_TO_OWN   ? call->rank + 1
                      : flow == BENCH_BELOW_OWN ? call->rank
                                                : call->size;
    const double weight = 0.5 * ranks * (ranks + 1);
    const size_t count = call->setup.bytes / sizeof(double);
    bool right = true;
    /* MPI leaves an exclusive scan's first result undefined. */
    for (size_t i = 0; i < count && ranks; i++) {
        const double expected = weight * summand(block * count + i);
        right &= memcmp(&sums[i], &expected, sizeof expected) == 0;
    }
    return right;
}

static bool check(void *call) {
    const bench_call *self = call;
    const size_t bytes = self->setup.bytes;
    if (self->collective->flow == BENCH_TO_ROOT && self->rank != self->root)
        return true;
    if (self->in_vector && self->vector.len * element_size(&self->setup) != self->in.shape.bytes)
        return false;
    bench_array_pack(&self->in);
    const char *result = self->in_vector ? self->vector.data : self->in.packed;
    const size_t block = has(self, BENCH_SENDS_EACH) ? (size_t)self->rank : 0;
    if (has(self, BENCH_SUMS))
        return holds_sums(self, (const double *)(const void *)result, block);
    if (!has(self, BENCH_GETS_EACH))
        return bench_filled(result, bytes, bench_seed(self->root, block));
    for (int sender = 0; sender < self->size; sender++)
        if (!bench_filled(result + (size_t)sender * bytes, bytes, bench_seed(sender, block)))
            return false;
    return true;
}

bench_race bench_collective_race(const bench_setup *setup) {
    bench_call *call = make_call(setup);
    reset(call);
    const bench_collective *collective = call->collective;
    const bool counts_first =
        bench_call_learns_counts(call) && has(call, BENCH_COUNTED) && !has(call, BENCH_SUMS);
    char *name = bench_alloc(NAME_SIZE);
    (void)snprintf(name, NAME_SIZE, "%s%s", counts_first ? "counts + " : "",
                   collective->mpi_name[setup->started]);
    /* MPI's operators do not take derived types. */
    const bool has_type = setup->kind != BENCH_VIEW || !has(call, BENCH_SUMS);
    const bool rotates = bench_is_rooted(collective) && !setup->fixed_root;
    return (bench_race){
        .state = call,
        .missive = collective->missive[setup->started],
        .reset = reset,
        .check = check,
        .release = release,
        /* From the job's size, which all ranks share; and capped, or a long row would take minutes. */
        .cycle = rotates ? msv_min_size((size_t)bench_job.size, 4) : 1,
        .rivals = {{name, has_type ? collective->mpi[setup->started] : NULL},
                   BENCH_IF_MPI({"hand packing", setup->kind == BENCH_VIEW ? by_hand : NULL})}};
}
