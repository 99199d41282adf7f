/* The steps of the collectives that move data, and their public calls. The steps are inlined with a
 * constant operation into each blocking call, which leaves only what that operation needs. */
#include "ops/coll/move.h"

#include "ops/check/checksum.h"

MSV_INLINE bool rank_sends(msv_operation operation, bool is_root) {
    return operation != MSV_BARRIER && (!msv_from_root(operation) || is_root);
}

MSV_INLINE bool rank_receives(msv_operation operation, bool is_root) {
    return operation != MSV_BARRIER &&
           (msv_to_root(operation) ? is_root : operation != MSV_BCAST || !is_root);
}

static MSV_NOINLINE bool settle_overlap(msv_move *move) {
    msv_call *call = move->base.request.call;
    const int me = call->comm->rank;
    const msv_target *recv = &move->recv;
    const bool one_side_is_whole = !msv_is_personal(move->operation) || msv_from_root(move->operation);
    move->in_place = one_side_is_whole && !recv->vector && !recv->region.layout && !move->send.layout &&
                     (uintptr_t)move->send.base + msv_block_start(&move->out, me) ==
                         (uintptr_t)recv->region.base + msv_block_start(&move->in, me);
    if (move->in_place)
        return true;
    return msv_overlap_is_legal(recv, &move->send)
               ? msv_source_stage(call, &move->send, &call->comm->staged_in)
               : msv_buffers_overlap(call, &move->send, &recv->region);
}

/* Sizes and checks the destination. `each` is what every sender sends, unless there is a table of that. */
MSV_INLINE bool place(msv_move *move, msv_operation operation, size_t each) {
    msv_call *call = move->base.request.call;
    const msv_type type = move->recv.region.type;
    const bool has_table = msv_is_variable(operation) && !msv_from_root(operation);
    size_t extent = each;
    move->placed = true;
    if (has_table) {
        if (!msv_move_lay_out(move, &extent))
            return false;
    } else {
        move->in.each = each;
        move->in.stride = msv_from_root(operation) ? 0 : each;
        if (!msv_from_root(operation) &&
            MSV_UNLIKELY(__builtin_mul_overflow(each, (size_t)call->comm->size, &extent)))
            return msv_call_fail(call, MSV_ERR_COUNT, "the size of %d blocks of %zu bytes overflows",
                                 call->comm->size, each);
        if (MSV_UNLIKELY(msv_elements_in(each, type) * type.size != each))
            return msv_call_fail(call, MSV_ERR_TYPE, "a block of %zu bytes is no whole number of %s elements",
                                 each, msv_type_name(type).text);
        move->base.arrived = extent;
    }
    if (move->sends && MSV_UNLIKELY(msv_target_meets(&move->recv, &move->send)) && !settle_overlap(move))
        return false;
    return msv_target_fit(call, &move->recv, extent) &&
           (!has_table || !move->counts || msv_move_hand_back(move, extent));
}

MSV_INLINE bool cut_source(msv_move *move, msv_operation operation, size_t *for_others) {
    msv_call *call = move->base.request.call;
    const size_t ranks = (size_t)call->comm->size;
    *for_others = move->out.each = move->send.bytes;
    if (!msv_is_personal(operation))
        return true;
    if (msv_is_variable(operation))
        return msv_move_cut_source(move, for_others);
    const size_t count = msv_elements_in(move->send.bytes, move->send.type);
    if (MSV_UNLIKELY(count % ranks))
        return msv_cut_is_uneven(call, move->send.bytes, move->send.type);
    move->out.each = move->out.stride = count / ranks * move->send.type.size;
    *for_others -= move->out.each;
    return true;
}

/* Checks all that this rank can know before the handshake, and completes its signature. */
MSV_INLINE bool prepare(msv_move *move, msv_operation operation, size_t *for_others) {
    msv_call *call = move->base.request.call;
    msv_signature *signature = &move->base.signature;
    if (msv_is_rooted(operation) && !msv_call_check_rank(call, "root", move->root))
        return false;
    if (move->sends) {
        if (!msv_source_resolve(call, "the source", move->send_buffer, &move->send) ||
            !cut_source(move, operation, for_others))
            return false;
        move->base.type = move->send.type;
        move->base.arrived = operation == MSV_BCAST ? move->send.bytes : 0;
        signature->type = msv_type_encode(move->send.type);
        signature->bytes = msv_is_variable(operation) ? MSV_ANY_BYTES : move->out.each;
    }
    if (!move->receives)
        return true;
    if (!msv_target_resolve(call, "the destination", move->recv_buffer, &move->recv) ||
        (move->sends && !msv_check_types(call, move->send.type, move->recv.region.type)))
        return false;
    move->base.type = move->recv.region.type;
    if (signature->type == 0)
        signature->type = msv_type_encode(move->base.type);
    if (operation == MSV_BCAST && !move->recv.vector && !call->comm->direct)
        signature->bytes = move->recv.region.bytes;
    /* A vector is left as it is until the ranks have agreed. */
    return signature->bytes == MSV_ANY_BYTES || move->recv.vector ||
           place(move, operation, (size_t)signature->bytes);
}

MSV_INLINE size_t table_bytes(const msv_comm *comm, msv_operation operation) {
    if (!msv_is_variable(operation))
        return 0;
    return (msv_is_personal(operation) ? (size_t)comm->size : 1) * sizeof(size_t);
}

/* A v-form's table comes first: the count, or where each rank's block ends. The own block stays behind. */
MSV_INLINE void pack(const msv_move *move, msv_operation operation, char *payload, bool with_data) {
    const msv_comm *comm = move->base.request.call->comm;
    size_t *table = (size_t *)(void *)payload;
    char *data = payload + table_bytes(comm, operation);
    if (!msv_is_personal(operation)) {
        if (msv_is_variable(operation))
            table[0] = move->send.bytes;
        if (with_data)
            msv_region_read(&move->send, 0, data, move->send.bytes);
        return;
    }
    size_t end = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        const size_t bytes = rank == comm->rank ? 0 : msv_block_bytes(&move->out, rank);
        if (with_data && bytes)
            msv_region_read(&move->send, msv_block_start(&move->out, rank), data + end, bytes);
        end += bytes;
        if (msv_is_variable(operation))
            table[rank] = end;
    }
}

MSV_INLINE void open_move(msv_move *move, msv_operation operation) {
    msv_call *call = move->base.request.call;
    msv_comm *comm = call->comm;
    const bool is_root = comm->rank == move->root;
    msv_coll_sign(&move->base, operation, msv_is_rooted(operation) ? move->root : -1);
    move->base.phase = MSV_PHASE_HANDSHAKE;
    move->sends = rank_sends(operation, is_root);
    move->receives = rank_receives(operation, is_root);
    move->placed = move->in_place = false;
    move->out = move->in = (msv_blocks){0};

    if (msv_is_variable(operation) && move->counts) {
        move->counts_out = msv_mark_of(&move->counts->recv_counts_out);
        move->displs_out = msv_mark_of(&move->counts->recv_displs_out);
    }

    size_t for_others = 0;
    const bool ready = !call->error && prepare(move, operation, &for_others);
    if (MSV_UNLIKELY(comm->direct)) {
        msv_coll_skip_handshake(&move->base);
        return;
    }
    const size_t limit = msv_from_root(operation) ? comm->carried_from_one : comm->carried_from_all;
    const size_t table = table_bytes(comm, operation);
    size_t length = 0;
    unsigned flags = 0;
    if (ready && move->sends && comm->size > 1 && !(msv_to_root(operation) && is_root)) {
        length = table + for_others;
        if (length > limit) {
            flags = MSV_RECORD_NO_DATA | (table > limit ? MSV_RECORD_NO_COUNTS : 0U) |
                    (move->in_place ? 0U : MSV_RECORD_APART);
            length = table > limit ? 0 : table;
        }
    }
    char *payload = msv_handshake_begin(comm, &move->base.handshake, length);
    if (msv_is_rooted(operation)) {
        const uint64_t each = move->base.signature.bytes;
        move->base.handshake.expected = each <= limit ? (size_t)each : length;
        move->base.handshake.expected_local = msv_to_root(operation) && is_root ? -1 : move->root;
    }
    if (length)
        pack(move, operation, payload, flags == 0);
    msv_coll_post(&move->base, flags, length, NULL);
}

/* Of a rank that receives. */
static MSV_COLD void restore_vectors(const msv_move *move) {
    msv_target_restore(&move->recv);
    if (move->counts) {
        msv_mark_restore(move->counts_out);
        msv_mark_restore(move->displs_out);
    }
}

/* Once the counts are known. */
MSV_INLINE bool place_late(msv_move *move, msv_operation operation) {
    return !move->receives || move->placed ||
           place(move, operation,
                 msv_is_variable(operation) ? move->in.each : (size_t)move->base.handshake.agreed.bytes);
}

MSV_INLINE const char *carried_block(const msv_move *move, msv_operation operation, int sender,
                                     size_t bytes) {
    const msv_comm *comm = move->base.request.call->comm;
    const char *part = msv_handshake_part(comm, sender).data;
    const char *data = part + table_bytes(comm, operation);
    if (!msv_is_personal(operation))
        return data;
    if (msv_is_variable(operation))
        return data + ((const size_t *)(const void *)part)[comm->rank] - bytes;
    return data + (size_t)(comm->rank - (comm->rank > sender)) * bytes;
}

MSV_INLINE void deliver(msv_move *move, msv_operation operation) {
    const msv_comm *comm = move->base.request.call->comm;
    if (msv_is_variable(operation))
        msv_move_read_counts(move);
    if (!move->receives)
        return;
    if (MSV_UNLIKELY(!place_late(move, operation))) {
        restore_vectors(move);
        return;
    }
    const int first = msv_from_root(operation) ? move->root : 0;
    const int last = msv_from_root(operation) ? move->root : comm->size - 1;
    for (int sender = first; sender <= last; sender++) {
        const size_t bytes = msv_is_variable(operation) ? msv_block_bytes(&move->in, sender) : move->in.each;
        const size_t start = msv_is_variable(operation) ? msv_block_start(&move->in, sender)
                                                        : (size_t)sender * move->in.stride;
        if (bytes == 0 || (sender == comm->rank && move->in_place))
            continue;
        if (sender != comm->rank)
            msv_region_write(&move->recv.region, start, carried_block(move, operation, sender, bytes), bytes);
        else if (MSV_LIKELY(!move->send.layout))
            msv_region_write(&move->recv.region, start, move->send.base + msv_block_start(&move->out, sender),
                             bytes);
        else
            msv_region_copy(&move->recv.region, start, &move->send, msv_block_start(&move->out, sender),
                            bytes);
    }
}

static void prepare_bulk(msv_move *move) {
    if (place_late(move, move->operation))
        (void)msv_move_prepare_bulk(move);
    msv_coll_confirm(&move->base);
}

static void learn_counts(msv_move *move) {
    const msv_operation operation = move->operation;
    const bool missing = move->base.handshake.flags & MSV_RECORD_NO_COUNTS;
    if (missing && (msv_is_variable(operation) || msv_from_root(operation))) {
        msv_move_fetch_counts(move);
        move->base.phase = MSV_PHASE_COUNTING;
        return;
    }
    if (msv_is_variable(operation))
        msv_move_read_counts(move);
    prepare_bulk(move);
}

static bool step(msv_coll *collective) {
    msv_move *move = (msv_move *)collective;
    if (collective->phase == MSV_PHASE_QUEUED)
        open_move(move, move->operation);
    if (collective->phase == MSV_PHASE_HANDSHAKE) {
        const msv_verdict verdict = msv_coll_poll(collective);
        if (verdict != MSV_AGREED)
            return verdict == MSV_ABANDONED;
        if (!(collective->handshake.flags & MSV_RECORD_NO_DATA)) {
            deliver(move, move->operation);
            return true;
        }
        learn_counts(move);
    }
    if (collective->phase == MSV_PHASE_COUNTING) {
        if (!msv_net_collected(&move->task))
            return false;
        prepare_bulk(move);
    }
    if (collective->phase == MSV_PHASE_CONFIRMING) {
        const msv_verdict verdict = msv_coll_poll(collective);
        if (verdict == MSV_ABANDONED && move->receives)
            restore_vectors(move);
        if (verdict != MSV_AGREED)
            return verdict == MSV_ABANDONED;
        collective->phase = MSV_PHASE_MOVING;
        msv_move_start_bulk(move);
    }
    return msv_move_step_bulk(move);
}

typedef struct arguments {
    msv_operation operation;
    const msv_buffer *send, *recv;
    int root;
    const msv_counts_options *counts;
} arguments;

MSV_INLINE void init(msv_move *move, arguments given, bool blocking) {
    msv_coll_init(&move->base, step, blocking);
    move->operation = given.operation;
    move->root = given.root;
    move->send_buffer = given.send;
    move->recv_buffer = given.recv;
    move->counts = msv_is_variable(given.operation) ? given.counts : NULL;
}

void msv_move_init(msv_move *move, const msv_round *round, bool blocking) {
    init(move, (arguments){round->operation, &round->send, &round->recv, round->options.root, NULL},
         blocking);
}

MSV_INLINE msv_status run(msv_call *call, arguments given) {
    msv_move move;
    init(&move, given, true);
    const bool is_next = msv_coll_is_next(&move.base, call);
    if (is_next)
        open_move(&move, given.operation);
    if (is_next && msv_coll_carried_soon(&move.base)) {
        deliver(&move, given.operation);
        msv_coll_tidy(call->comm);
    } else {
        msv_coll_block(&move.base);
    }
    return msv_coll_status(&move.base);
}

typedef struct started_move {
    msv_move move;
    msv_buffer send, recv;
    msv_counts_options counts;
} started_move;

static size_t keep_counts_bytes(const msv_counts_options *counts) {
    return msv_keep_bytes(&counts->send_counts, MSV_KEEP_TABLE) +
           msv_keep_bytes(&counts->send_displs, MSV_KEEP_TABLE) +
           msv_keep_bytes(&counts->recv_counts, MSV_KEEP_TABLE) +
           msv_keep_bytes(&counts->recv_displs, MSV_KEEP_TABLE);
}

static void keep_counts(msv_request *request, msv_counts_options *kept, const msv_counts_options *counts) {
    *kept = *counts;
    msv_request_keep(request, &kept->send_counts, MSV_KEEP_TABLE);
    msv_request_keep(request, &kept->send_displs, MSV_KEEP_TABLE);
    msv_request_keep(request, &kept->recv_counts, MSV_KEEP_TABLE);
    msv_request_keep(request, &kept->recv_displs, MSV_KEEP_TABLE);
    msv_request_keep(request, &kept->recv_counts_out, MSV_KEEP_TARGET);
    msv_request_keep(request, &kept->recv_displs_out, MSV_KEEP_TARGET);
}

static void list_buffers(const void *owner, msv_pinning *pinning) {
    const msv_move *move = owner;
    const bool is_root = move->root == move->base.request.call->comm->rank;
    if (rank_sends(move->operation, is_root))
        msv_pin_buffer(pinning, move->send_buffer, MSV_PIN_READ);
    if (!rank_receives(move->operation, is_root))
        return;
    msv_pin_buffer(pinning, move->recv_buffer, MSV_PIN_WRITTEN);
    if (move->counts) {
        msv_pin_buffer(pinning, &move->counts->recv_counts_out, MSV_PIN_WRITTEN);
        msv_pin_buffer(pinning, &move->counts->recv_displs_out, MSV_PIN_WRITTEN);
    }
}

static msv_request *start(msv_call *call, arguments given) {
    const bool has_counts = given.counts && msv_is_variable(given.operation);
    started_move *started = msv_request_new(call, &msv_coll_kind, sizeof *started,
                                            msv_keep_bytes(given.send, MSV_KEEP_SOURCE) +
                                                msv_keep_bytes(given.recv, MSV_KEEP_TARGET) +
                                                (has_counts ? keep_counts_bytes(given.counts) : 0));
    if (!started) {
        (void)msv_move_run(call, given.operation, MSV_NONE, MSV_NONE, NULL);
        return NULL;
    }
    msv_request *request = &started->move.base.request;
    const bool only_sends = given.operation == MSV_BCAST && given.root == call->comm->rank;
    started->recv = *given.recv;
    msv_request_keep(request, &started->recv, only_sends ? MSV_KEEP_SOURCE : MSV_KEEP_TARGET);
    started->send = given.send == given.recv ? started->recv : *given.send;
    if (given.send != given.recv)
        msv_request_keep(request, &started->send, MSV_KEEP_SOURCE);
    if (has_counts)
        keep_counts(request, &started->counts, given.counts);
    init(&started->move,
         (arguments){given.operation, &started->send, &started->recv, given.root,
                     has_counts ? &started->counts : NULL},
         false);
    const bool is_root = given.root == call->comm->rank;
    if (MSV_UNLIKELY(call->comm->settings.check))
        msv_checksum_request(request, rank_sends(given.operation, is_root) ? &started->send : NULL,
                             rank_receives(given.operation, is_root) ? &started->recv : NULL);
    msv_coll_launch(&started->move.base);
    msv_active_open(msv_request_active(request), list_buffers, &started->move);
    return request;
}

#define ROOT(options) ((options) ? (options)->root : 0)

msv_status msv_move_run(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                        const msv_counts_options *options) {
    if (call->abandoned)
        return (msv_status){.error = (msv_code)call->error};
    return run(call,
               (arguments){operation, operation == MSV_BCAST ? &recv : &send, &recv, ROOT(options), options});
}

MSV_INLINE msv_status run_public(msv_comm *comm, const char *name, msv_site site, arguments given) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return msv_call_refused();
    return msv_call_leave(&call, run(&call, given));
}

static msv_request *start_public(msv_comm *comm, const char *name, msv_site site, arguments given) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return NULL;
    msv_request *request = start(&call, given);
    msv_call_end(&call);
    return request;
}

static const msv_buffer nothing = {.size = 1};

#define NO_BUFFERS msv_comm *comm
#define ONE_BUFFER msv_comm *comm, msv_buffer data
#define TWO_BUFFERS msv_comm *comm, msv_buffer send, msv_buffer recv

#define BOTH_FORMS(name, parameters, options_type, ...)                                              \
    msv_status msv_##name##_at(parameters, const options_type *options, msv_site site) {             \
        return run_public(comm, "msv_" #name, MSV_SITE(options, site), (arguments){__VA_ARGS__});    \
    }                                                                                                \
    msv_request *msv_i##name##_at(parameters, const options_type *options, msv_site site) {          \
        return start_public(comm, "msv_i" #name, MSV_SITE(options, site), (arguments){__VA_ARGS__}); \
    }

BOTH_FORMS(barrier, NO_BUFFERS, msv_options, MSV_BARRIER, &nothing, &nothing, 0, NULL)
BOTH_FORMS(bcast, ONE_BUFFER, msv_root_options, MSV_BCAST, &data, &data, ROOT(options), NULL)
BOTH_FORMS(gather, TWO_BUFFERS, msv_root_options, MSV_GATHER, &send, &recv, ROOT(options), NULL)
BOTH_FORMS(allgather, TWO_BUFFERS, msv_options, MSV_ALLGATHER, &send, &recv, 0, NULL)
BOTH_FORMS(scatter, TWO_BUFFERS, msv_root_options, MSV_SCATTER, &send, &recv, ROOT(options), NULL)
BOTH_FORMS(alltoall, TWO_BUFFERS, msv_options, MSV_ALLTOALL, &send, &recv, 0, NULL)
BOTH_FORMS(gatherv, TWO_BUFFERS, msv_counts_options, MSV_GATHERV, &send, &recv, ROOT(options), options)
BOTH_FORMS(allgatherv, TWO_BUFFERS, msv_counts_options, MSV_ALLGATHERV, &send, &recv, 0, options)
BOTH_FORMS(scatterv, TWO_BUFFERS, msv_counts_options, MSV_SCATTERV, &send, &recv, ROOT(options), options)
BOTH_FORMS(alltoallv, TWO_BUFFERS, msv_counts_options, MSV_ALLTOALLV, &send, &recv, 0, options)
