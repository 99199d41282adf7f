/* The calls that are timed. */
#include "work/collective.h"

#define LOOP(function, missive, ...)                            \
    static void function(void *state, size_t rounds) {          \
        bench_call *c = state;                                  \
        c->in_vector = (missive) && c->vector.data;             \
        while (rounds--) {                                      \
            c->root = c->root + 1 < c->roots ? c->root + 1 : 0; \
            if (MSV_UNLIKELY(c->chores))                        \
                bench_call_prepare(c, missive);                 \
            __VA_ARGS__;                                        \
            if (MSV_UNLIKELY(c->chores))                        \
                bench_call_finish(c);                           \
        }                                                       \
    }

#define MISSIVE_AS(name, blocking, started) \
    LOOP(name##_by_missive, true, blocking) \
    LOOP(i##name##_by_missive, true, msv_request *request = started; msv_wait(&request))
#define MISSIVE(name, ...) MISSIVE_AS(name, msv_##name(__VA_ARGS__), msv_i##name(__VA_ARGS__))

/* Where the counts are to be worked out, the option is left out, as a program would leave it out. */
#define COUNTED_CALL(call, ...) \
    (bench_call_learns_counts(c) ? call(__VA_ARGS__) : call(__VA_ARGS__, .recv_counts = c->counts))
#define COUNTED_MISSIVE(name, ...) \
    MISSIVE_AS(name, COUNTED_CALL(msv_##name, __VA_ARGS__), COUNTED_CALL(msv_i##name, __VA_ARGS__))

MISSIVE(barrier, c->comm)
MISSIVE(bcast, c->comm, c->recv, .root = c->root)
MISSIVE(gather, c->comm, c->send, c->recv, .root = c->root)
MISSIVE(scatter, c->comm, c->send, c->recv, .root = c->root)
MISSIVE(allgather, c->comm, c->send, c->recv)
MISSIVE(alltoall, c->comm, c->send, c->recv)
COUNTED_MISSIVE(gatherv, c->comm, c->send, c->recv, .root = c->root)
MISSIVE(scatterv, c->comm, c->send, c->recv, .root = c->root, .send_counts = c->counts)
COUNTED_MISSIVE(allgatherv, c->comm, c->send, c->recv)
COUNTED_MISSIVE(alltoallv, c->comm, c->send, c->recv, .send_counts = c->counts)
MISSIVE(reduce, c->comm, c->send, c->recv, MSV_SUM, .root = c->root)
MISSIVE(allreduce, c->comm, c->send, c->recv, MSV_SUM)
MISSIVE(scan, c->comm, c->send, c->recv, MSV_SUM)
MISSIVE(exscan, c->comm, c->send, c->recv, MSV_SUM)
MISSIVE(reduce_scatter, c->comm, c->send, c->recv, MSV_SUM)
MISSIVE(reduce_scatterv, c->comm, c->send, c->recv, MSV_SUM, .recv_counts = c->counts)

#if MSV_HAVE_MPI
/* What an MPI program does before a v-form whose receivers do not know the counts. */
MSV_INLINE void learn_counts(bench_call *c, bench_collective_id collective) {
    bench_mpi_side *recv = &c->mpi_recv;
    if (collective == BENCH_scatterv) {
        MPI_Scatter(c->mpi_send.counts, 1, MPI_INT, &recv->count, 1, MPI_INT, c->root, c->mpi_comm);
        return;
    }
    if (collective == BENCH_gatherv)
        MPI_Gather(&c->mpi_send.count, 1, MPI_INT, recv->counts, 1, MPI_INT, c->root, c->mpi_comm);
    else if (collective == BENCH_allgatherv)
        MPI_Allgather(&c->mpi_send.count, 1, MPI_INT, recv->counts, 1, MPI_INT, c->mpi_comm);
    else
        MPI_Alltoall(c->mpi_send.counts, 1, MPI_INT, recv->counts, 1, MPI_INT, c->mpi_comm);
    for (int i = 1; i < c->size; i++)
        recv->displs[i] = recv->displs[i - 1] + recv->counts[i - 1];
}

#define RIVAL_AFTER(first, name, blocking, started, ...)                                            \
    LOOP(name##_by_mpi, false, first; MPI_##blocking(__VA_ARGS__))                                  \
    LOOP(i##name##_by_mpi, false, first; MPI_Request request; MPI_##started(__VA_ARGS__, &request); \
         MPI_Wait(&request, MPI_STATUS_IGNORE))
#define RIVAL(...) RIVAL_AFTER((void)0, __VA_ARGS__)
#define COUNTED_RIVAL(name, ...) \
    RIVAL_AFTER(if (bench_call_learns_counts(c)) learn_counts(c, BENCH_##name), name, __VA_ARGS__)

#define BLOCKS(side) c->side.data, c->side.count, c->side.type
#define COUNTED(side) c->side.data, c->side.counts, c->side.displs, c->side.type
#define SUM(count) c->mpi_send.data, c->mpi_recv.data, c->mpi_recv.count, MPI_DOUBLE, MPI_SUM

RIVAL(barrier, Barrier, Ibarrier, c->mpi_comm)
RIVAL(bcast, Bcast, Ibcast, BLOCKS(mpi_recv), c->root, c->mpi_comm)
RIVAL(gather, Gather, Igather, BLOCKS(mpi_send), BLOCKS(mpi_recv), c->root, c->mpi_comm)
RIVAL(scatter, Scatter, Iscatter, BLOCKS(mpi_send), BLOCKS(mpi_recv), c->root, c->mpi_comm)
RIVAL(allgather, Allgather, Iallgather, BLOCKS(mpi_send), BLOCKS(mpi_recv), c->mpi_comm)
RIVAL(alltoall, Alltoall, Ialltoall, BLOCKS(mpi_send), BLOCKS(mpi_recv), c->mpi_comm)
COUNTED_RIVAL(gatherv, Gatherv, Igatherv, BLOCKS(mpi_send), COUNTED(mpi_recv), c->root, c->mpi_comm)
COUNTED_RIVAL(scatterv, Scatterv, Iscatterv, COUNTED(mpi_send), BLOCKS(mpi_recv), c->root, c->mpi_comm)
COUNTED_RIVAL(allgatherv, Allgatherv, Iallgatherv, BLOCKS(mpi_send), COUNTED(mpi_recv), c->mpi_comm)
COUNTED_RIVAL(alltoallv, Alltoallv, Ialltoallv, COUNTED(mpi_send), COUNTED(mpi_recv), c->mpi_comm)
RIVAL(reduce, Reduce, Ireduce, SUM(count), c->root, c->mpi_comm)
RIVAL(allreduce, Allreduce, Iallreduce, SUM(count), c->mpi_comm)
RIVAL(scan, Scan, Iscan, SUM(count), c->mpi_comm)
RIVAL(exscan, Exscan, Iexscan, SUM(count), c->mpi_comm)
RIVAL(reduce_scatter, Reduce_scatter_block, Ireduce_scatter_block, SUM(count), c->mpi_comm)
RIVAL(reduce_scatterv, Reduce_scatter, Ireduce_scatter, SUM(counts), c->mpi_comm)
#endif

const bench_collective bench_collectives[BENCH_COLLECTIVE_COUNT] = {
#define ROW(id, blocking, started, where, what)        \
    {.name = #id,                                      \
     .mpi_name = {"MPI_" #blocking, "MPI_" #started},  \
     .flow = BENCH_##where,                            \
     .traits = (what),                                 \
     .missive = {id##_by_missive, i##id##_by_missive}, \
     BENCH_IF_MPI(.mpi = {id##_by_mpi, i##id##_by_mpi})},
    BENCH_COLLECTIVES(ROW)
#undef ROW
};
