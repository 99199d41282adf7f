/* The collectives that only move data. They differ in who sends, who receives, and whether each receiver gets
 * a block of its own. One algorithm serves them all, inlined with a constant operation into each blocking
 * call. */
#include "ops/coll/blocks.h"
#include "ops/coll/steps.h"
#include "transport/frame.h"

static MSV_NOINLINE bool settle_overlap(msv_coll *coll) {
    msv_call *call = coll->request.call;
    const int me = call->comm->rank;
    const msv_target *recv = &coll->data.recv;
    const bool one_side_is_whole =
        !msv_is_personal(coll->args.operation) || msv_from_root(coll->args.operation);
    coll->data.in_place = one_side_is_whole && !recv->vector && !recv->region.layout &&
                          !coll->data.send.layout &&
                          (uintptr_t)coll->data.send.base + msv_block_start(&coll->data.outgoing, me) ==
                              (uintptr_t)recv->region.base + msv_block_start(&coll->data.incoming, me);
    if (coll->data.in_place)
        return true;
    /* MPI is given only the blocks of a v-form, so the source may lie between those of the destination. */
    return (msv_overlap_is_legal(recv, &coll->data.send) ||
            (call->comm->context->serves_mpi && msv_is_variable(coll->args.operation)) ||
            msv_buffers_overlap(call, &coll->data.send, &recv->region)) &&
           msv_source_stage(call, &coll->data.send, &call->comm->staged_in);
}

static bool check_outputs(msv_coll *coll) {
    const msv_buffer *const outputs[] = {&coll->args.counts->recv_counts_out,
                                         &coll->args.counts->recv_displs_out};
    const char *const names[] = {".recv_counts_out", ".recv_displs_out"};
    msv_call *call = coll->request.call;
    for (size_t i = 0; i < MSV_LENGTH(outputs); i++) {
        msv_coll_mark(coll, outputs[i]);
        if (!msv_check_apart(call, names[i], outputs[i], "the source", coll->args.send) ||
            !msv_check_apart(call, names[i], outputs[i], "the destination", coll->args.recv))
            return false;
    }
    return msv_check_apart(call, names[0], outputs[0], names[1], outputs[1]);
}

/* Sizes and checks the destination. `each` is what every sender sends, unless there is a table of that. */
MSV_INLINE bool place(msv_coll *coll, msv_operation operation, size_t each) {
    msv_call *call = coll->request.call;
    const msv_type type = coll->data.recv.region.type;
    const bool has_table = msv_is_variable(operation) && !msv_from_root(operation);
    size_t extent = each;
    coll->data.placed = true;
    if (has_table) {
        if ((coll->args.counts && !check_outputs(coll)) ||
            !msv_blocks_lay_out(call, coll->args.counts, type, &coll->data.incoming, &coll->data.arrived,
                                &extent))
            return false;
    } else {
        coll->data.incoming.each = each;
        coll->data.incoming.stride = msv_from_root(operation) ? 0 : each;
        if (!msv_from_root(operation) &&
            MSV_UNLIKELY(__builtin_mul_overflow(each, (size_t)call->comm->size, &extent)))
            return msv_call_fail(call, MSV_ERR_COUNT, "the size of %d blocks of %zu bytes overflows",
                                 call->comm->size, each);
        if (MSV_UNLIKELY(msv_elements_in(each, type) * type.size != each))
            return msv_call_fail(call, MSV_ERR_TYPE, "a block of %zu bytes is no whole number of %s elements",
                                 each, msv_type_name(type).text);
        coll->data.arrived = extent;
    }
    if (coll->data.sends && MSV_UNLIKELY(msv_target_overlaps(&coll->data.recv, &coll->data.send)) &&
        !settle_overlap(coll))
        return false;
    msv_coll_mark(coll, coll->args.recv);
    if (!msv_target_fit(call, &coll->data.recv, extent))
        return false;
    /* A vector has no old content for the gaps between blocks to keep. */
    if (has_table && coll->data.recv.vector && extent > coll->data.arrived)
        memset(coll->data.recv.region.base, 0, extent);
    return !has_table || !coll->args.counts ||
           msv_blocks_hand_back(call, coll->args.counts, type, &coll->data.incoming);
}

MSV_INLINE bool cut_source(msv_coll *coll, msv_operation operation, size_t *for_others) {
    msv_call *call = coll->request.call;
    const size_t ranks = (size_t)call->comm->size;
    *for_others = coll->data.outgoing.each = coll->data.send.bytes;
    if (!msv_is_personal(operation))
        return true;
    if (msv_is_variable(operation))
        return msv_blocks_cut(call, coll->args.counts, &coll->data.send, &coll->data.outgoing, for_others);
    const size_t count = msv_elements_in(coll->data.send.bytes, coll->data.send.type);
    if (MSV_UNLIKELY(count % ranks))
        return msv_cut_is_uneven(call, coll->data.send.bytes, coll->data.send.type);
    coll->data.outgoing.each = coll->data.outgoing.stride = count / ranks * coll->data.send.type.size;
    *for_others -= coll->data.outgoing.each;
    return true;
}

/* Checks all that this rank can know before the handshake, and completes its signature. */
MSV_INLINE bool check(msv_coll *coll, msv_operation operation, size_t *for_others) {
    msv_call *call = coll->request.call;
    msv_signature *signature = &coll->signature;
    if (msv_is_rooted(operation) && !msv_call_check_rank(call, "root", coll->args.root))
        return false;
    if (coll->data.sends) {
        if (!msv_source_resolve(call, "the source", coll->args.send, &coll->data.send) ||
            !cut_source(coll, operation, for_others))
            return false;
        coll->data.type = coll->data.send.type;
        coll->data.arrived = operation == MSV_BCAST ? coll->data.send.bytes : 0;
        signature->type = msv_type_encode(coll->data.send.type);
        signature->bytes = msv_is_variable(operation) ? MSV_ANY_BYTES : coll->data.outgoing.each;
    }
    if (!coll->data.receives)
        return true;
    if (!msv_target_resolve(call, "the destination", coll->args.recv, &coll->data.recv) ||
        (coll->data.sends && !msv_check_types(call, coll->data.send.type, coll->data.recv.region.type)))
        return false;
    coll->data.type = coll->data.recv.region.type;
    if (signature->type == 0)
        signature->type = msv_type_encode(coll->data.type);
    if (operation == MSV_BCAST && !coll->data.recv.vector && !call->comm->direct &&
        !call->comm->takes_short_broadcasts)
        signature->bytes = coll->data.recv.region.bytes;
    /* A vector is left as it is until the ranks have agreed. */
    return signature->bytes == MSV_ANY_BYTES || coll->data.recv.vector ||
           place(coll, operation, (size_t)signature->bytes);
}

/* Whether a sender's part has the blocks of all ranks. Between nodes, each is a frame of its own. */
MSV_INLINE bool is_shared(const msv_comm *comm, msv_operation operation) {
    return msv_is_personal(operation) && MSV_LIKELY(!comm->spans);
}

MSV_INLINE size_t table_bytes(const msv_comm *comm, msv_operation operation) {
    if (!msv_is_variable(operation))
        return 0;
    return (is_shared(comm, operation) ? (size_t)comm->size : 1) * sizeof(size_t);
}

/* Gives their length. Without a payload to write, it only measures. An empty block has no frame. */
static size_t pack_frames(const msv_coll *coll, char *payload, bool with_data) {
    const msv_comm *comm = coll->request.call->comm;
    const size_t table = table_bytes(comm, coll->args.operation);
    size_t length = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        const size_t bytes = rank == comm->rank ? 0 : msv_block_bytes(&coll->data.outgoing, rank);
        const size_t carried = with_data ? msv_min_size(bytes, MSV_FRAME_MAX) : 0;
        if (bytes == 0 || table + carried == 0)
            continue;
        length += msv_frame_size(table + carried);
        if (!payload)
            continue;
        char *place = msv_frame_add(&payload, comm->rank, rank, table + carried, false);
        msv_copy(place, &bytes, table);
        if (with_data)
            msv_region_read(&coll->data.send, msv_block_start(&coll->data.outgoing, rank), place + table,
                            bytes);
    }
    return length;
}

/* A v-form's table comes first: the count, or where each rank's block ends. The own block stays behind. */
MSV_INLINE void pack(const msv_coll *coll, msv_operation operation, char *payload, bool with_data) {
    const msv_comm *comm = coll->request.call->comm;
    size_t *table = (size_t *)(void *)payload;
    char *data = payload + table_bytes(comm, operation);
    if (!msv_is_personal(operation)) {
        if (msv_is_variable(operation))
            table[0] = coll->data.send.bytes;
        if (with_data)
            msv_region_read(&coll->data.send, 0, data, coll->data.send.bytes);
        return;
    }
    size_t end = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        const size_t bytes = rank == comm->rank ? 0 : msv_block_bytes(&coll->data.outgoing, rank);
        if (with_data && bytes)
            msv_region_read(&coll->data.send, msv_block_start(&coll->data.outgoing, rank), data + end, bytes);
        end += bytes;
        if (msv_is_variable(operation))
            table[rank] = end;
    }
}

/* Whether the handshake is likely to carry all data. A rank that guesses wrong costs a second handshake,
 * except in a gather, where all know the size. */
MSV_INLINE bool seems_small(const msv_coll *coll, msv_operation operation, size_t limit) {
    if (operation == MSV_GATHER)
        return coll->data.send.bytes <= limit;
    if (operation == MSV_GATHERV)
        return limit >= sizeof(size_t);
    return coll->data.sends || coll->data.recv.vector || operation != MSV_BCAST ||
           coll->data.recv.region.bytes <= limit;
}

MSV_INLINE void post(msv_coll *coll, msv_operation operation) {
    msv_call *call = coll->request.call;
    msv_comm *comm = call->comm;
    const bool is_root = comm->rank == coll->args.root;
    msv_coll_sign(coll, operation, msv_is_rooted(operation) ? coll->args.root : -1);
    coll->data.sends = msv_rank_sends(operation, is_root);
    coll->data.receives = msv_rank_receives(operation, is_root);
    coll->data.placed = coll->data.in_place = false;
    coll->data.outgoing = coll->data.incoming = (msv_blocks){0};

    size_t for_others = 0;
    const bool ready = !call->error && check(coll, operation, &for_others);
    if (MSV_UNLIKELY(comm->direct)) {
        msv_coll_skip_handshake(coll);
        return;
    }
    const size_t limit = msv_carried(comm, operation, msv_from_root(operation));
    const bool is_framed = msv_is_personal(operation) && !is_shared(comm, operation);
    size_t length = 0;
    unsigned flags = 0;
    if (ready && coll->data.sends && comm->size > 1 && !(msv_to_root(operation) && is_root)) {
        length = is_framed ? pack_frames(coll, NULL, true) : table_bytes(comm, operation) + for_others;
        if (length > limit) {
            const size_t table = is_framed ? pack_frames(coll, NULL, false) : table_bytes(comm, operation);
            flags = MSV_RECORD_NO_DATA | (table > limit ? MSV_RECORD_NO_COUNTS : 0U) |
                    (coll->data.in_place ? 0U : MSV_RECORD_APART);
            length = table > limit ? 0 : table;
        }
    }
    char *payload = msv_handshake_begin(comm, &coll->handshake, length);
    if (msv_is_rooted(operation) && ready) {
        if (coll->signature.bytes <= limit)
            coll->handshake.expected = (size_t)coll->signature.bytes;
        else if (operation == MSV_BCAST && coll->data.receives && coll->data.recv.region.bytes <= limit)
            coll->handshake.expected = coll->data.recv.region.bytes;
        msv_handshake_direct(comm, &coll->handshake, msv_flow_of(operation), coll->args.root,
                             coll->args.may_leave && !flags && seems_small(coll, operation, limit));
    }
    if (is_framed) {
        coll->handshake.is_framed = true;
        if (length)
            (void)pack_frames(coll, payload, flags == 0);
    } else if (length) {
        pack(coll, operation, payload, flags == 0);
    }
    msv_coll_post(coll, flags, length, NULL);
}

/* Once the counts are known. */
MSV_INLINE bool place_late(msv_coll *coll, msv_operation operation) {
    return !coll->data.receives || coll->data.placed ||
           place(coll, operation,
                 msv_is_variable(operation) ? coll->data.incoming.each
                                            : (size_t)coll->handshake.agreed.bytes);
}

/* A sender's part opens with its count, or with the end of each rank's block within what follows. */
static size_t carried_count(const msv_coll *coll, const msv_comm *comm, int sender) {
    if (sender == comm->rank)
        return msv_block_bytes(&coll->data.outgoing, sender);
    const msv_contribution part = msv_handshake_part(comm, sender);
    const size_t *table = (const size_t *)(const void *)part.data;
    if (!is_shared(comm, coll->args.operation))
        return part.bytes ? table[0] : 0;
    return table[comm->rank] - (comm->rank ? table[comm->rank - 1] : 0);
}

static void read_counts(msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    if (!coll->data.receives)
        return;
    if (msv_from_root(coll->args.operation)) {
        coll->data.incoming.each = carried_count(coll, comm, coll->args.root);
        return;
    }
    size_t *bytes = msv_comm_table(comm, MSV_IN_BYTES);
    for (int sender = 0; sender < comm->size; sender++)
        bytes[sender] = carried_count(coll, comm, sender);
}

MSV_INLINE const char *carried_block(const msv_coll *coll, msv_operation operation, int sender,
                                     size_t bytes) {
    const msv_comm *comm = coll->request.call->comm;
    const char *part = msv_handshake_part(comm, sender).data;
    const char *data = part + table_bytes(comm, operation);
    if (!is_shared(comm, operation))
        return data;
    if (msv_is_variable(operation))
        return data + ((const size_t *)(const void *)part)[comm->rank] - bytes;
    return data + (size_t)(comm->rank - (comm->rank > sender)) * bytes;
}

/* In a gather of MPI's, which has only warned of the difference. */
static MSV_COLD void take_odd_block(msv_coll *coll, int sender, size_t start) {
    msv_call *call = coll->request.call;
    const msv_contribution part = msv_handshake_part(call->comm, sender);
    const size_t room = coll->data.incoming.each;
    msv_region_write(&coll->data.recv.region, start, part.data, msv_min_size(part.bytes, room));
    if (part.bytes > room)
        msv_call_fail(call, MSV_ERR_TRUNCATE, "a block holds %zu bytes, and rank %d sends %u", room, sender,
                      part.bytes);
}

MSV_INLINE void deliver(msv_coll *coll, msv_operation operation) {
    const msv_comm *comm = coll->request.call->comm;
    if (msv_is_variable(operation))
        read_counts(coll);
    if (!coll->data.receives)
        return;
    if (MSV_UNLIKELY(!place_late(coll, operation))) {
        msv_coll_restore(coll);
        return;
    }
    const int first = msv_from_root(operation) ? coll->args.root : 0;
    const int last = msv_from_root(operation) ? coll->args.root : comm->size - 1;
    for (int sender = first; sender <= last; sender++) {
        const size_t bytes = msv_is_variable(operation) ? msv_block_bytes(&coll->data.incoming, sender)
                                                        : coll->data.incoming.each;
        const size_t start = msv_is_variable(operation) ? msv_block_start(&coll->data.incoming, sender)
                                                        : (size_t)sender * coll->data.incoming.stride;
        if (bytes == 0 || (sender == comm->rank && coll->data.in_place))
            continue;
        if (operation == MSV_GATHER && sender != comm->rank && comm->flat &&
            MSV_UNLIKELY(msv_handshake_part(comm, sender).bytes != bytes))
            take_odd_block(coll, sender, start);
        else if (sender != comm->rank)
            msv_region_write(&coll->data.recv.region, start, carried_block(coll, operation, sender, bytes),
                             bytes);
        else if (MSV_LIKELY(!coll->data.send.layout))
            msv_region_write(&coll->data.recv.region, start,
                             coll->data.send.base + msv_block_start(&coll->data.outgoing, sender), bytes);
        else
            msv_region_copy(&coll->data.recv.region, start, &coll->data.send,
                            msv_block_start(&coll->data.outgoing, sender), bytes);
    }
}

/* ---- Data that the handshake did not carry ---- */

static void count(msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    const msv_operation operation = coll->args.operation;
    const bool are_missing = coll->handshake.flags & MSV_RECORD_NO_COUNTS;
    if (msv_is_variable(operation) && !are_missing)
        read_counts(coll);
    else if (msv_is_variable(operation))
        msv_coll_fetch_counts(
            coll,
            (msv_net_collective){.operation = (msv_operation)(operation - MSV_GATHERV + MSV_GATHER),
                                 .send = msv_is_personal(operation) ? msv_comm_table(comm, MSV_OUT_BYTES)
                                                                    : &coll->data.outgoing.each,
                                 .recv = msv_from_root(operation) ? &coll->data.incoming.each
                                                                  : msv_comm_table(comm, MSV_IN_BYTES),
                                 .count = sizeof(size_t)});
    else if (msv_from_root(operation) && are_missing)
        msv_coll_fetch_counts(coll, (msv_net_collective){.operation = MSV_BCAST,
                                                         .recv = &coll->handshake.agreed.bytes,
                                                         .count = sizeof(uint64_t)});
}

/* Between nodes MPI's own collectives take the data, except for the v-forms that are a message for each pair
 * anyway, and for sizes beyond MPI's counts. What all ranks read goes once to each node. */
static const msv_route *choose_route(const msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    const msv_operation operation = coll->args.operation;
    const size_t max_bytes = comm->settings.split_bytes;
    if (!comm->spans)
        return msv_is_personal(operation) || msv_to_root(operation) ? &msv_move_by_messages
                                                                    : &msv_move_by_stream;
    const bool fits = msv_is_variable(operation)
                          ? operation == MSV_ALLGATHERV && coll->data.arrived <= max_bytes
                          : coll->handshake.agreed.bytes <= max_bytes / (size_t)comm->size;
    if (comm->has_levels &&
        (operation == MSV_BCAST || (fits && (operation == MSV_ALLGATHER || operation == MSV_ALLGATHERV))))
        return &msv_move_by_nodes;
    return fits || operation == MSV_BARRIER || operation == MSV_BCAST ? &msv_move_by_mpi
                                                                      : &msv_move_by_messages;
}

/* Some ranks of a gatherv have left, so what was carried is not sent again. */
static void take_carried_blocks(msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    msv_operands *data = &coll->data;
    if (!data->receives)
        data->sends = sizeof(size_t) + data->send.bytes > msv_carried(comm, MSV_GATHERV, false);
    for (int rank = 0; data->receives && rank < comm->size; rank++) {
        if (rank == comm->rank || msv_handshake_part(comm, rank).bytes == sizeof(size_t))
            continue;
        msv_region_write(&data->recv.region, data->incoming.start[rank],
                         carried_block(coll, MSV_GATHERV, rank, 0), data->incoming.bytes[rank]);
        data->incoming.bytes[rank] = 0;
    }
}

static void prepare(msv_coll *coll) {
    if (place_late(coll, coll->args.operation) && (coll->handshake.flags & MSV_RECORD_LEAVES))
        take_carried_blocks(coll);
    coll->data.has_gaps = MSV_GIVEN(coll->args.counts, recv_displs);
    coll->route = choose_route(coll);
}

static void post_any(msv_coll *coll) {
    post(coll, coll->args.operation);
}

static void deliver_any(msv_coll *coll) {
    deliver(coll, coll->args.operation);
}

const msv_algorithm msv_move_algorithm = {post_any, deliver_any, count, prepare, NULL, false};

/* ---- The calls ---- */

MSV_INLINE msv_status run(msv_call *call, msv_coll_args args) {
    msv_coll coll;
    msv_coll_init(&coll, call, &msv_move_algorithm, args, true);
    MSV_COLL_RUN(&coll, post(&coll, args.operation), deliver(&coll, args.operation));
    return msv_coll_status(&coll);
}

msv_status msv_move_call(msv_call *call, const msv_coll_args *args) {
    switch (args->operation) {
        MSV_RUN_AS(MSV_BARRIER);
        MSV_RUN_AS(MSV_BCAST);
        MSV_RUN_AS(MSV_GATHER);
        MSV_RUN_AS(MSV_ALLGATHER);
        MSV_RUN_AS(MSV_SCATTER);
        MSV_RUN_AS(MSV_ALLTOALL);
    default:
        return run(call, *args);
    }
}

#define ROOT(options) ((options) ? (options)->root : 0)

msv_status msv_move_run(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                        const msv_counts_options *options) {
    if (call->abandoned)
        return (msv_status){.error = (msv_code)call->error};
    return msv_move_call(call,
                         &(msv_coll_args){operation, 0, ROOT(options), operation == MSV_BCAST ? &recv : &send,
                                          &recv, msv_is_variable(operation) ? options : NULL, NULL, false});
}

static const msv_buffer nothing = {.size = 1};

#define NO_BUFFERS msv_comm *comm
#define ONE_BUFFER msv_comm *comm, msv_buffer data
#define TWO_BUFFERS msv_comm *comm, msv_buffer send, msv_buffer recv

#define BOTH_FORMS(name, parameters, options_type, operation, ...)                                        \
    msv_status msv_##name##_at(parameters, const options_type *options, msv_site site) {                  \
        msv_call call;                                                                                    \
        if (!msv_call_enter(&call, comm, "msv_" #name, MSV_SITE(options, site)))                          \
            return msv_call_refused();                                                                    \
        return msv_call_leave(&call, run(&call, (msv_coll_args){operation, 0, __VA_ARGS__, NULL, true})); \
    }                                                                                                     \
    msv_request *msv_i##name##_at(parameters, const options_type *options, msv_site site) {               \
        return msv_coll_start(comm, "msv_i" #name, MSV_SITE(options, site), &msv_move_algorithm,          \
                              &(msv_coll_args){operation, 0, __VA_ARGS__, NULL, true});                   \
    }

BOTH_FORMS(barrier, NO_BUFFERS, msv_options, MSV_BARRIER, 0, &nothing, &nothing, NULL)
BOTH_FORMS(bcast, ONE_BUFFER, msv_root_options, MSV_BCAST, ROOT(options), &data, &data, NULL)
BOTH_FORMS(gather, TWO_BUFFERS, msv_root_options, MSV_GATHER, ROOT(options), &send, &recv, NULL)
BOTH_FORMS(allgather, TWO_BUFFERS, msv_options, MSV_ALLGATHER, 0, &send, &recv, NULL)
BOTH_FORMS(scatter, TWO_BUFFERS, msv_root_options, MSV_SCATTER, ROOT(options), &send, &recv, NULL)
BOTH_FORMS(alltoall, TWO_BUFFERS, msv_options, MSV_ALLTOALL, 0, &send, &recv, NULL)
BOTH_FORMS(gatherv, TWO_BUFFERS, msv_counts_options, MSV_GATHERV, ROOT(options), &send, &recv, options)
BOTH_FORMS(allgatherv, TWO_BUFFERS, msv_counts_options, MSV_ALLGATHERV, 0, &send, &recv, options)
BOTH_FORMS(scatterv, TWO_BUFFERS, msv_counts_options, MSV_SCATTERV, ROOT(options), &send, &recv, options)
BOTH_FORMS(alltoallv, TWO_BUFFERS, msv_counts_options, MSV_ALLTOALLV, 0, &send, &recv, options)
