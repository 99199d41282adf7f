/* Counts and displacements of the v-forms: given, worked out, checked and handed back. */
#include "ops/call/integers.h"
#include "ops/coll/move.h"

#include <stdlib.h>

#define GIVEN(move, option) ((move)->counts && msv_buffer_given(&(move)->counts->option))

/* Gives the sum, which saturates. */
static size_t lay_end_to_end(const size_t *bytes, size_t *start, size_t ranks) {
    size_t sum = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        start[rank] = sum;
        sum = msv_min_size(sum + bytes[rank], PTRDIFF_MAX);
    }
    return sum;
}

bool msv_move_cut_source(msv_move *move, size_t *for_others) {
    msv_call *call = move->base.request.call;
    const msv_comm *comm = call->comm;
    const size_t ranks = (size_t)comm->size;
    const msv_type type = move->send.type;
    size_t *bytes = move->out.bytes = msv_comm_table(comm, MSV_OUT_BYTES);
    size_t *start = move->out.start = msv_comm_table(comm, MSV_OUT_START);
    if (!GIVEN(move, send_counts)) {
        const size_t count = msv_elements_in(move->send.bytes, type);
        for (size_t rank = 0; rank < ranks; rank++)
            bytes[rank] = msv_even_share(count, ranks, rank) * type.size;
    } else if (!msv_sizes_read(call, ".send_counts", &move->counts->send_counts, ranks, type.size, bytes)) {
        return false;
    }
    *for_others = lay_end_to_end(bytes, start, ranks) - bytes[comm->rank];
    if (GIVEN(move, send_displs) &&
        !msv_sizes_read(call, ".send_displs", &move->counts->send_displs, ranks, type.size, start))
        return false;
    for (size_t rank = 0; rank < ranks; rank++)
        if (bytes[rank] && start[rank] + bytes[rank] > move->send.bytes)
            return msv_call_fail(
                call, MSV_ERR_COUNT,
                "the block for rank %zu, of %zu elements from %zu on, ends outside the source of %s", rank,
                bytes[rank] / type.size, start[rank] / type.size,
                msv_amount_name(move->send.bytes, type).text);
    return true;
}

/* A sender's part opens with its count, or with the end of each rank's block within what follows. */
static size_t carried_count(const msv_move *move, const msv_comm *comm, int sender) {
    if (sender == comm->rank)
        return msv_block_bytes(&move->out, sender);
    const size_t *table = (const size_t *)(const void *)msv_handshake_part(comm, sender).data;
    if (!msv_is_personal(move->operation))
        return table[0];
    return table[comm->rank] - (comm->rank ? table[comm->rank - 1] : 0);
}

void msv_move_read_counts(msv_move *move) {
    const msv_comm *comm = move->base.request.call->comm;
    if (!move->receives)
        return;
    if (msv_from_root(move->operation)) {
        move->in.each = carried_count(move, comm, move->root);
        return;
    }
    size_t *bytes = msv_comm_table(comm, MSV_IN_BYTES);
    for (int sender = 0; sender < comm->size; sender++)
        bytes[sender] = carried_count(move, comm, sender);
}

void msv_move_fetch_counts(msv_move *move) {
    const msv_comm *comm = move->base.request.call->comm;
    const msv_operation operation = move->operation;
    msv_net_collective fetch = {.operation = MSV_BCAST,
                                .root = move->root,
                                .count = sizeof(size_t),
                                .blocking = msv_coll_may_block(&move->base),
                                .recv = &move->base.handshake.agreed.bytes};
    if (msv_is_variable(operation)) {
        fetch.operation = (msv_operation)(operation - MSV_GATHERV + MSV_GATHER);
        fetch.send = msv_is_personal(operation) ? msv_comm_table(comm, MSV_OUT_BYTES) : &move->out.each;
        fetch.recv = msv_from_root(operation) ? &move->in.each : msv_comm_table(comm, MSV_IN_BYTES);
    } else {
        fetch.count = sizeof(uint64_t);
    }
    msv_net_collect(&comm->net, &fetch, &move->task);
}

static bool check_given_counts(msv_move *move, size_t ranks) {
    msv_call *call = move->base.request.call;
    const size_t size = move->recv.region.type.size;
    size_t *given = msv_comm_table(call->comm, MSV_SPARE);
    if (!msv_sizes_read(call, ".recv_counts", &move->counts->recv_counts, ranks, size, given))
        return false;
    for (size_t rank = 0; rank < ranks; rank++)
        if (given[rank] != move->in.bytes[rank])
            return msv_call_fail(call, MSV_ERR_COUNT, ".recv_counts[%zu] is %zu, but rank %zu sends %zu",
                                 rank, given[rank] / size, rank, move->in.bytes[rank] / size);
    return true;
}

typedef struct placed_block {
    size_t start, rank;
} placed_block;

static int by_start(const void *a, const void *b) {
    const size_t first = ((const placed_block *)a)->start;
    const size_t second = ((const placed_block *)b)->start;
    return (first > second) - (first < second);
}

static bool read_given_displs(msv_move *move, size_t ranks, size_t *extent) {
    msv_call *call = move->base.request.call;
    const msv_blocks *in = &move->in;
    if (!msv_sizes_read(call, ".recv_displs", &move->counts->recv_displs, ranks, move->recv.region.type.size,
                        in->start))
        return false;
    placed_block *order = (placed_block *)(void *)msv_comm_table(call->comm, MSV_SPARE);
    size_t count = 0;
    bool sorted = true;
    for (size_t rank = 0; rank < ranks; rank++) {
        if (in->bytes[rank] == 0)
            continue;
        sorted = sorted && (count == 0 || order[count - 1].start <= in->start[rank]);
        order[count++] = (placed_block){in->start[rank], rank};
    }
    if (!sorted)
        qsort(order, count, sizeof *order, by_start);
    *extent = 0;
    for (size_t i = 0; i < count; i++) {
        if (order[i].start < *extent)
            return msv_call_fail(call, MSV_ERR_OVERLAP,
                                 "under .recv_displs the blocks from ranks %zu and %zu overlap",
                                 order[i - 1].rank, order[i].rank);
        *extent = order[i].start + in->bytes[order[i].rank];
    }
    return true;
}

static bool check_outputs(msv_call *call, const msv_move *move) {
    const msv_buffer *const outputs[] = {&move->counts->recv_counts_out, &move->counts->recv_displs_out};
    const char *const names[] = {".recv_counts_out", ".recv_displs_out"};
    for (size_t i = 0; i < MSV_LENGTH(outputs); i++)
        if (!msv_check_apart(call, names[i], outputs[i], "the source", move->send_buffer) ||
            !msv_check_apart(call, names[i], outputs[i], "the destination", move->recv_buffer))
            return false;
    return msv_check_apart(call, names[0], outputs[0], names[1], outputs[1]);
}

bool msv_move_lay_out(msv_move *move, size_t *extent) {
    msv_call *call = move->base.request.call;
    const size_t ranks = (size_t)call->comm->size;
    const msv_type type = move->recv.region.type;
    if (move->counts && !check_outputs(call, move))
        return false;
    move->in.bytes = msv_comm_table(call->comm, MSV_IN_BYTES);
    move->in.start = msv_comm_table(call->comm, MSV_IN_START);
    for (size_t rank = 0; rank < ranks; rank++)
        if (msv_elements_in(move->in.bytes[rank], type) * type.size != move->in.bytes[rank])
            return msv_call_fail(call, MSV_ERR_TYPE,
                                 "the %zu bytes from rank %zu are no whole number of %s elements",
                                 move->in.bytes[rank], rank, msv_type_name(type).text);
    *extent = move->base.arrived = lay_end_to_end(move->in.bytes, move->in.start, ranks);
    if (*extent == PTRDIFF_MAX)
        return msv_call_fail(call, MSV_ERR_COUNT, "the sum of the ranks' counts overflows");
    return (!GIVEN(move, recv_counts) || check_given_counts(move, ranks)) &&
           (!GIVEN(move, recv_displs) || read_given_displs(move, ranks, extent));
}

bool msv_move_hand_back(msv_move *move, size_t extent) {
    msv_call *call = move->base.request.call;
    const size_t ranks = (size_t)call->comm->size;
    const size_t size = move->recv.region.type.size;
    /* A vector has no old content for the gaps between blocks to keep. */
    if (move->recv.vector && extent > move->base.arrived)
        memset(move->recv.region.base, 0, extent);
    return msv_sizes_write(call, ".recv_counts_out", &move->counts->recv_counts_out, ranks, size,
                           move->in.bytes) &&
           msv_sizes_write(call, ".recv_displs_out", &move->counts->recv_displs_out, ranks, size,
                           move->in.start);
}
