/* The collectives that move equal blocks. */
#include "dropin/calls/collective.h"

MSV_INLINE int barrier(msv_mpi_call *call, MPI_Comm comm, msv_ending ending) {
    static const msv_buffer nothing = {.size = 1};
    if (!msv_mpi_enter_as(call, comm, !ending.starts))
        return MSV_PASS_ON;
    if (!msv_mpi_check_collective(call, MSV_BARRIER, 0, ending))
        return msv_mpi_leave(call);
    return msv_mpi_collect(call, &(msv_coll_args){MSV_BARRIER, 0, 0, &nothing, &nothing, NULL, NULL, true}, 0,
                           ending);
}

MSV_INLINE int broadcast(msv_mpi_call *call, msv_mpi_data data, int root, MPI_Comm comm, msv_ending ending) {
    if (!msv_mpi_enter_as(call, comm, !ending.starts && data.count != 0))
        return MSV_PASS_ON;
    msv_buffer buffer;
    if (!msv_mpi_check_collective(call, MSV_BCAST, root, ending) ||
        !msv_mpi_buffer(call, root == call->comm->rank ? MSV_USE_SOURCE : MSV_USE_DESTINATION, data, 1,
                        &buffer) ||
        msv_mpi_skips(call, buffer.count, ending))
        return msv_mpi_leave(call);
    return msv_mpi_collect(call, &(msv_coll_args){MSV_BCAST, 0, root, &buffer, &buffer, NULL, NULL, true},
                           msv_bytes_in(&buffer), ending);
}

/* ---- A rank whose own two counts differ. MPI places each block by the receiver's. ---- */

typedef struct held_blocks {
    msv_hold hold;
    msv_region destination;
    size_t blocks, sent, room;
    _Alignas(max_align_t) char arrived[];
} held_blocks;

static void place_blocks(msv_hold *hold) {
    const held_blocks *held = (const held_blocks *)hold;
    for (size_t block = 0; block < held->blocks; block++)
        msv_region_write(&held->destination, block * held->room, held->arrived + block * held->sent,
                         msv_min_size(held->sent, held->room));
}

/* The rank takes part even if its handler has returned from an error, so that no other waits for it. */
static MSV_COLD void receive_aside(msv_mpi_call *call, msv_buffer *recv, size_t blocks, size_t sent,
                                   size_t room) {
#define COUNTS_DIFFER "counts differ: a block has %zu bytes where it is sent, and %zu where it is received"
    if (sent > room)
        (void)msv_mpi_fail(call, MPI_ERR_TRUNCATE, COUNTS_DIFFER, sent, room);
    else
        msv_mpi_warn(call->comm, call->name, msv_mpi_site(call), MSV_ERR_COUNT, COUNTS_DIFFER, sent, room);
    if (recv->layout) {
        msv_layout_retain(recv->layout);
        (void)msv_hold_layout(call, recv->layout);
    }
    held_blocks *held = msv_hold_add(call, sizeof *held + blocks * sent, place_blocks);
    held->destination = (msv_region){recv->data, recv->layout, blocks * room, MSV_BYTE_TYPE};
    held->blocks = blocks;
    held->sent = sent;
    held->room = room;
    *recv = msv_bytes(held->arrived, blocks * sent);
}

/* ---- In place ---- */

/* This rank's block of a whole buffer, as the other side of a gather or a scatter. */
static bool describe_own_block(msv_mpi_call *call, msv_use use, msv_mpi_data data, const msv_buffer *whole,
                               msv_buffer *own) {
    const int rank = call->comm->rank;
    *own = *whole;
    own->count /= (size_t)call->comm->size;
    if (!whole->layout) {
        own->data = own->count ? (char *)whole->data + (size_t)rank * msv_bytes_in(own) : NULL;
        return true;
    }
    if (use == MSV_USE_SOURCE)
        return msv_mpi_describe(call, use, data, 1, rank * data.count, own);
    /* The engine would write the block back, into memory that may be read-only. */
    own->data = msv_hold_memory(call, own->count, own->size);
    own->layout = NULL;
    return true;
}

MSV_INLINE bool check_apart(msv_mpi_call *call, msv_operation operation, const msv_buffer *send,
                            const msv_buffer *recv) {
    const msv_buffer *own = operation == MSV_SCATTER ? recv : send;
    const size_t before = operation == MSV_ALLTOALL ? 0 : (size_t)call->comm->rank;
    return msv_mpi_check_apart(call, own, own == send ? recv : send, before * msv_bytes_in(own));
}

MSV_INLINE int move(msv_mpi_call *call, msv_operation operation, msv_mpi_data out, msv_mpi_data in, int root,
                    MPI_Comm comm, msv_ending ending) {
    if (!msv_mpi_enter_as(call, comm, !ending.starts))
        return MSV_PASS_ON;
    if (!msv_mpi_check_collective(call, operation, root, ending))
        return msv_mpi_leave(call);
    const size_t ranks = (size_t)call->comm->size;
    const bool sends = msv_rank_sends(operation, root == call->comm->rank);
    const bool receives = msv_rank_receives(operation, root == call->comm->rank);
    const size_t out_blocks = msv_is_personal(operation) ? ranks : 1;
    const size_t in_blocks = operation == MSV_SCATTER ? 1 : ranks;
    const bool source_stays = sends && receives && operation != MSV_SCATTER && out.base == MPI_IN_PLACE;
    const bool result_stays = sends && operation == MSV_SCATTER && in.base == MPI_IN_PLACE;
    msv_buffer send = MSV_NONE;
    msv_buffer recv = MSV_NONE;
    if ((sends && !source_stays && !msv_mpi_buffer(call, MSV_USE_SOURCE, out, out_blocks, &send)) ||
        (receives && !result_stays && !msv_mpi_buffer(call, MSV_USE_DESTINATION, in, in_blocks, &recv)))
        return msv_mpi_leave(call);
    if (source_stays && operation == MSV_ALLTOALL)
        send = recv;
    else if (source_stays)
        (void)describe_own_block(call, MSV_USE_SOURCE, in, &recv, &send);
    else if (result_stays)
        (void)describe_own_block(call, MSV_USE_DESTINATION, out, &send, &recv);
    else if (sends && receives &&
             MSV_UNLIKELY(msv_bytes_in(&send) * in_blocks != msv_bytes_in(&recv) * out_blocks))
        receive_aside(call, &recv, in_blocks, msv_bytes_in(&send) / out_blocks,
                      msv_bytes_in(&recv) / in_blocks);
    else if (sends && receives && out.type == in.type && !check_apart(call, operation, &send, &recv))
        return msv_mpi_leave(call);
    return msv_mpi_collect(call, &(msv_coll_args){operation, 0, root, &send, &recv, NULL, NULL, true},
                           operation == MSV_SCATTER ? msv_bytes_in(&recv) : 0, ending);
}

#define OUT ((msv_mpi_data){out, out_count, out_type})
#define IN ((msv_mpi_data){in, in_count, in_type})
#define BROADCAST(blocking, started, COUNT, DISPL, unused)                                    \
    MSV_COLLECTIVE(blocking, started,                                                         \
                   (void *in, COUNT in_count, MPI_Datatype in_type, int root, MPI_Comm comm), \
                   (in, in_count, in_type, root, comm), broadcast(&call, IN, root, comm, ending))
#define ROOTED(blocking, started, COUNT, DISPL, operation)                                             \
    MSV_COLLECTIVE(blocking, started,                                                                  \
                   (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, \
                    MPI_Datatype in_type, int root, MPI_Comm comm),                                    \
                   (out, out_count, out_type, in, in_count, in_type, root, comm),                      \
                   move(&call, operation, OUT, IN, root, comm, ending))
#define TO_ALL(blocking, started, COUNT, DISPL, operation)                                             \
    MSV_COLLECTIVE(blocking, started,                                                                  \
                   (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, \
                    MPI_Datatype in_type, MPI_Comm comm),                                              \
                   (out, out_count, out_type, in, in_count, in_type, comm),                            \
                   move(&call, operation, OUT, IN, 0, comm, ending))

MSV_COLLECTIVE(Barrier, Ibarrier, (MPI_Comm comm), (comm), barrier(&call, comm, ending))
MSV_EACH_FORM(BROADCAST, Bcast, Ibcast, 0)
MSV_EACH_FORM(ROOTED, Gather, Igather, MSV_GATHER)
MSV_EACH_FORM(ROOTED, Scatter, Iscatter, MSV_SCATTER)
MSV_EACH_FORM(TO_ALL, Allgather, Iallgather, MSV_ALLGATHER)
MSV_EACH_FORM(TO_ALL, Alltoall, Ialltoall, MSV_ALLTOALL)
