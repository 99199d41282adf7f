/* The v-forms, and MPI_Alltoallw. */
#include "dropin/calls/collective.h"

enum { RANKS_ON_STACK = 64 };

/* A side that has a block for each rank: one buffer, and where they lie in it, in its elements. */
typedef struct blocks {
    msv_buffer whole;
    size_t *counts, *displs;
    size_t room[2 * RANKS_ON_STACK];
} blocks;

/* The buffer runs from the lowest block to the highest. */
static bool describe_range(msv_mpi_call *call, msv_use use, const msv_mpi_blocks *side, blocks *made) {
    const int ranks = call->comm->size;
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    for (int rank = 0; rank < ranks; rank++) {
        const int64_t count = msv_number_at(side->counts, rank);
        const int64_t displacement = msv_number_at(side->displs, rank);
        if (count < 0 || count > MSV_LAYOUT_REACH ||
            (count && msv_magnitude(displacement) > MSV_LAYOUT_REACH))
            return msv_mpi_fail(call, MPI_ERR_COUNT, "the count for rank %d is %lld, which %s", rank,
                                (long long)count, count < 0 ? "is negative" : "overflows");
        low = count && displacement < low ? displacement : low;
        high = count && displacement + count > high ? displacement + count : high;
    }
    const int64_t items = low < high ? high - low : 0;
    if (!msv_mpi_describe(call, use, (msv_mpi_data){side->base, items, side->type}, 1, items ? low : 0,
                          &made->whole))
        return false;
    const size_t elements = items ? made->whole.count / (size_t)items : 0;
    for (int rank = 0; rank < ranks; rank++) {
        made->counts[rank] = (size_t)msv_number_at(side->counts, rank) * elements;
        made->displs[rank] =
            made->counts[rank] ? (size_t)(msv_number_at(side->displs, rank) - low) * elements : 0;
    }
    return true;
}

/* The buffer is a group of the blocks, as bytes. */
static bool describe_group(msv_mpi_call *call, msv_use use, const msv_mpi_blocks *side, blocks *made) {
    const int ranks = call->comm->size;
    msv_layout *group = msv_unconst(msv_hold_layout(call, msv_layout_make_group((size_t)ranks)));
    msv_buffer first = MSV_NONE;
    size_t bytes = 0;
    for (int rank = 0; rank < ranks; rank++) {
        msv_buffer part;
        if (!msv_mpi_describe_block(call, use, side, rank, &part))
            return false;
        made->displs[rank] = bytes;
        made->counts[rank] = msv_bytes_in(&part);
        if (part.count == 0)
            continue;
        first = bytes ? first : part;
        bytes += made->counts[rank];
        msv_layout_group_add(
            group, part.data,
            part.layout ? part.layout
                        : msv_hold_layout(
                              call, msv_layout_trusted(msv_piece_run(made->counts[rank], 1), MSV_BYTE_TYPE)));
    }
    made->whole =
        msv_buffer_of_parts_(MSV_FORM_SPAN, first.data, bytes,
                             bytes == msv_bytes_in(&first) ? first.layout : group, MSV_BYTE_TYPE, false);
    return true;
}

static bool describe(msv_mpi_call *call, msv_use use, const msv_mpi_blocks *side, blocks *made) {
    const size_t ranks = (size_t)call->comm->size;
    made->counts = ranks > RANKS_ON_STACK ? msv_hold_memory(call, 2 * ranks, sizeof(size_t)) : made->room;
    made->displs = made->counts + ranks;
    return msv_mpi_check_blocks(call, side) &&
           (side->has_types ? describe_group : describe_range)(call, use, side, made);
}

/* The other side of a gather or a scatter: this rank's one block. */
static bool describe_own(msv_mpi_call *call, msv_use use, msv_mpi_data given, const msv_mpi_blocks *side,
                         const blocks *all, msv_buffer *own) {
    const int rank = call->comm->rank;
    if (!all || given.base != MPI_IN_PLACE)
        return msv_mpi_describe(call, use, given, 1, 0, own) &&
               (!all || given.type != side->type || own->count != all->counts[rank] ||
                msv_mpi_check_apart(call, own, &all->whole, all->displs[rank] * own->size));
    *own = all->whole;
    own->count = all->counts[rank];
    own->layout = NULL;
    if (!all->whole.layout)
        own->data = own->count ? (char *)own->data + all->displs[rank] * own->size : NULL;
    else if (use == MSV_USE_SOURCE)
        return msv_mpi_describe_block(call, use, side, rank, own);
    else /* The engine would write the block back, into memory that may be read-only. */
        own->data = msv_hold_memory(call, own->count, own->size);
    return true;
}

/* A gather or a scatter, with the side of `each` rank and that of `all`. */
static int move(msv_mpi_call *call, msv_operation operation, msv_mpi_data each, msv_mpi_blocks all, int root,
                MPI_Comm comm, msv_ending ending) {
    if (!msv_mpi_enter_as(call, comm, !ending.starts))
        return MSV_PASS_ON;
    const bool scatters = operation == MSV_SCATTERV;
    const bool has_all = operation == MSV_ALLGATHERV || root == call->comm->rank;
    blocks many;
    many.whole = MSV_NONE;
    msv_buffer own;
    if (!msv_mpi_check_collective(call, operation, root, ending) ||
        (has_all && !describe(call, scatters ? MSV_USE_SOURCE : MSV_USE_DESTINATION, &all, &many)) ||
        !describe_own(call, scatters ? MSV_USE_DESTINATION : MSV_USE_SOURCE, each, &all,
                      has_all ? &many : NULL, &own))
        return msv_mpi_leave(call);
    msv_counts_options options = {.root = root};
    if (has_all) {
        *(scatters ? &options.send_counts : &options.recv_counts) = msv_span(many.counts, call->comm->size);
        *(scatters ? &options.send_displs : &options.recv_displs) = msv_span(many.displs, call->comm->size);
    }
    return msv_mpi_collect(call,
                           &(msv_coll_args){operation, 0, root, scatters ? &many.whole : &own,
                                            scatters ? &own : &many.whole, &options, NULL, true},
                           scatters ? msv_bytes_in(&own) : 0, ending);
}

static bool are_same(const msv_mpi_blocks *out, const msv_mpi_blocks *in) {
    return out->base == in->base && out->counts.data == in->counts.data &&
           out->displs.data == in->displs.data && out->type == in->type && out->types == in->types;
}

static int all_to_all(msv_mpi_call *call, msv_mpi_blocks out, msv_mpi_blocks in, MPI_Comm comm,
                      msv_ending ending) {
    if (!msv_mpi_enter_as(call, comm, !ending.starts))
        return MSV_PASS_ON;
    blocks sent;
    blocks recv;
    const blocks *send = out.base == MPI_IN_PLACE ? &recv : &sent;
    if (!msv_mpi_check_collective(call, MSV_ALLTOALLV, 0, ending) ||
        (send == &sent && !describe(call, MSV_USE_SOURCE, &out, &sent)) ||
        !describe(call, MSV_USE_DESTINATION, &in, &recv) ||
        (are_same(&out, &in) && recv.whole.count && !msv_mpi_allow_alias(call)))
        return msv_mpi_leave(call);
    const int ranks = call->comm->size;
    const msv_counts_options options = {.send_counts = msv_span(send->counts, ranks),
                                        .send_displs = msv_span(send->displs, ranks),
                                        .recv_counts = msv_span(recv.counts, ranks),
                                        .recv_displs = msv_span(recv.displs, ranks)};
    const msv_buffer source = send->whole;
    return msv_mpi_collect(
        call, &(msv_coll_args){MSV_ALLTOALLV, 0, 0, &source, &recv.whole, &options, NULL, true}, 0, ending);
}

#define EACH ((msv_mpi_data){own, count, type})
#define ALL MSV_V_SIDE(all, counts, displs, all_type)
#define GATHER(blocking, started, COUNT, DISPL, unused)                                               \
    MSV_COLLECTIVE(blocking, started,                                                                 \
                   (const void *own, COUNT count, MPI_Datatype type, void *all, const COUNT counts[], \
                    const DISPL displs[], MPI_Datatype all_type, int root, MPI_Comm comm),            \
                   (own, count, type, all, counts, displs, all_type, root, comm),                     \
                   move(&call, MSV_GATHERV, EACH, ALL, root, comm, ending))
#define GATHER_TO_ALL(blocking, started, COUNT, DISPL, unused)                                        \
    MSV_COLLECTIVE(blocking, started,                                                                 \
                   (const void *own, COUNT count, MPI_Datatype type, void *all, const COUNT counts[], \
                    const DISPL displs[], MPI_Datatype all_type, MPI_Comm comm),                      \
                   (own, count, type, all, counts, displs, all_type, comm),                           \
                   move(&call, MSV_ALLGATHERV, EACH, ALL, 0, comm, ending))
#define SCATTER(blocking, started, COUNT, DISPL, unused)                                                \
    MSV_COLLECTIVE(blocking, started,                                                                   \
                   (const void *all, const COUNT counts[], const DISPL displs[], MPI_Datatype all_type, \
                    void *own, COUNT count, MPI_Datatype type, int root, MPI_Comm comm),                \
                   (all, counts, displs, all_type, own, count, type, root, comm),                       \
                   move(&call, MSV_SCATTERV, EACH, ALL, root, comm, ending))
#define ALL_TO_ALL(blocking, started, COUNT, DISPL, Types, SIDE)                                          \
    MSV_COLLECTIVE(blocking, started,                                                                     \
                   (const void *out, const COUNT out_counts[], const DISPL out_displs[], Types out_types, \
                    void *in, const COUNT counts[], const DISPL displs[], Types types, MPI_Comm comm),    \
                   (out, out_counts, out_displs, out_types, in, counts, displs, types, comm),             \
                   all_to_all(&call, SIDE(out, out_counts, out_displs, out_types),                        \
                              SIDE(in, counts, displs, types), comm, ending))

MSV_EACH_FORM(GATHER, Gatherv, Igatherv, 0)
MSV_EACH_FORM(GATHER_TO_ALL, Allgatherv, Iallgatherv, 0)
MSV_EACH_FORM(SCATTER, Scatterv, Iscatterv, 0)
MSV_EACH_FORM(ALL_TO_ALL, Alltoallv, Ialltoallv, MPI_Datatype, MSV_V_SIDE)
MSV_EACH_FORM(ALL_TO_ALL, Alltoallw, Ialltoallw, const MPI_Datatype *, MSV_W_SIDE)
