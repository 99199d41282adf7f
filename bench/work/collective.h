/* Every collective, through Missive and through MPI, with buffers of each kind and a check of the result. */
#ifndef BENCH_WORK_COLLECTIVE_H
#define BENCH_WORK_COLLECTIVE_H

#include "compare/compare.h"
#include "work/shape.h"

/* X(name, MPI's two names, flow, traits) */
#define BENCH_COLLECTIVES(X)                                                                           \
    X(barrier, Barrier, Ibarrier, ALL, BENCH_NO_DATA)                                                  \
    X(bcast, Bcast, Ibcast, FROM_ROOT, BENCH_ONE_BUFFER)                                               \
    X(gather, Gather, Igather, TO_ROOT, BENCH_GETS_EACH)                                               \
    X(scatter, Scatter, Iscatter, FROM_ROOT, BENCH_SENDS_EACH)                                         \
    X(allgather, Allgather, Iallgather, ALL, BENCH_GETS_EACH)                                          \
    X(alltoall, Alltoall, Ialltoall, ALL, BENCH_SENDS_EACH | BENCH_GETS_EACH)                          \
    X(gatherv, Gatherv, Igatherv, TO_ROOT, BENCH_GETS_EACH | BENCH_COUNTED)                            \
    X(scatterv, Scatterv, Iscatterv, FROM_ROOT, BENCH_SENDS_EACH | BENCH_COUNTED)                      \
    X(allgatherv, Allgatherv, Iallgatherv, ALL, BENCH_GETS_EACH | BENCH_COUNTED)                       \
    X(alltoallv, Alltoallv, Ialltoallv, ALL, BENCH_SENDS_EACH | BENCH_GETS_EACH | BENCH_COUNTED)       \
    X(reduce, Reduce, Ireduce, TO_ROOT, BENCH_SUMS)                                                    \
    X(allreduce, Allreduce, Iallreduce, ALL, BENCH_SUMS)                                               \
    X(scan, Scan, Iscan, UP_TO_OWN, BENCH_SUMS)                                                        \
    X(exscan, Exscan, Iexscan, BELOW_OWN, BENCH_SUMS)                                                  \
    X(reduce_scatter, Reduce_scatter_block, Ireduce_scatter_block, ALL, BENCH_SUMS | BENCH_SENDS_EACH) \
    X(reduce_scatterv, Reduce_scatter, Ireduce_scatter, ALL, BENCH_SUMS | BENCH_SENDS_EACH | BENCH_COUNTED)

typedef enum bench_collective_id {
#define BENCH_COLLECTIVE_ID(name, ...) BENCH_##name,
    BENCH_COLLECTIVES(BENCH_COLLECTIVE_ID)
#undef BENCH_COLLECTIVE_ID
        BENCH_COLLECTIVE_COUNT
} bench_collective_id;

/* Whose data reaches whom. */
typedef enum bench_flow {
    BENCH_ALL,
    BENCH_FROM_ROOT,
    BENCH_TO_ROOT,
    BENCH_UP_TO_OWN,
    BENCH_BELOW_OWN
} bench_flow;

enum {
    BENCH_NO_DATA = 1,
    BENCH_ONE_BUFFER = 2,
    BENCH_SENDS_EACH = 4, /* a block for each rank, and otherwise one block */
    BENCH_GETS_EACH = 8,  /* the same */
    BENCH_SUMS = 16,
    BENCH_COUNTED = 32 /* a v-form */
};

typedef struct bench_collective {
    const char *name;
    const char *mpi_name[2]; /* blocking, and not */
    bench_flow flow;
    unsigned traits;
    bench_loop *missive[2], *mpi[2]; /* the same; their state is a bench_call */
} bench_collective;

extern const bench_collective bench_collectives[BENCH_COLLECTIVE_COUNT];

static inline bool bench_is_rooted(const bench_collective *collective) {
    return collective->flow == BENCH_FROM_ROOT || collective->flow == BENCH_TO_ROOT;
}

/* How Missive is given the buffers. */
typedef enum bench_kind {
    BENCH_SPAN,
    BENCH_BYTES,     /* not for sums */
    BENCH_UNALIGNED, /* spans that start one element after a cache line does */
    BENCH_VALUE,     /* the source is copied at the start */
    BENCH_INTO,      /* vectors, with the counts of a v-form worked out */
    BENCH_APPEND,    /* the same, extended */
    BENCH_VIEW,      /* every other element */
    BENCH_IN_PLACE   /* not for rooted collectives */
} bench_kind;

typedef struct bench_setup {
    bench_collective_id collective;
    size_t
        bytes; /* of a block: doubles if it is a multiple of 8, and otherwise bytes, which are not summed */
    bench_kind kind;
    bool started;    /* the non-blocking form, and a wait */
    bool fixed_root; /* rank 0; otherwise the root rotates */
    msv_comm *comm;  /* NULL is the world */
} bench_setup;

/* What MPI is given for one side of a call. */
typedef struct bench_mpi_side {
    void *data;
    int count;            /* of a block */
    int *counts, *displs; /* of a v-form */
    BENCH_IF_MPI(MPI_Datatype type;)
} bench_mpi_side;

typedef struct bench_call {
    bench_setup setup;
    const bench_collective *collective;
    msv_comm *comm;
    int rank, size;
    int root;       /* of the latest round */
    int roots;      /* how many ranks take turns at that */
    bool chores;    /* a round holds more than the call */
    bool by_hand;   /* the loop that runs now packs views itself */
    bool in_vector; /* the latest round filled `vector`, not `in` */
    bench_array out, in;
    msv_any_vec vector;
    msv_buffer send, recv, counts;
    bench_mpi_side mpi_send, mpi_recv;
    BENCH_IF_MPI(MPI_Comm mpi_comm; MPI_Datatype element, block_type;)
} bench_call;

/* About how much memory the call needs on a rank. */
size_t bench_call_memory(const bench_setup *setup);
bench_race bench_collective_race(const bench_setup *setup);

/* What a round does before and after the call, if `chores` is set. */
void bench_call_prepare(bench_call *call, bool missive);
void bench_call_finish(bench_call *call);

/* Whether the ranks are not told the counts of a v-form, so that MPI must exchange them first. */
static inline bool bench_call_learns_counts(const bench_call *call) {
    return call->setup.kind == BENCH_INTO || call->setup.kind == BENCH_APPEND;
}

#endif
