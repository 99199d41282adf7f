/* The steps of reductions and scans, and their public calls. The steps are inlined with a constant
 * operation into the blocking calls that programs make most. */
#include "ops/coll/reduction.h"

#include "ops/check/checksum.h"

#include <missive/scalar.h>

/* Sizes the destination, and points `out` at it. */
MSV_INLINE bool place(msv_reduction *reduction) {
    const size_t bytes = reduction->wanted * reduction->base.type.size;
    if (!msv_target_fit(reduction->base.request.call, &reduction->recv, bytes))
        return false;
    reduction->base.arrived = bytes;
    reduction->out = reduction->recv.region.base;
    return MSV_LIKELY(!reduction->recv.region.layout && !msv_has_owners(reduction->op)) ||
           msv_reduction_stage_output(reduction);
}

/* A vector is left as it is until the ranks have agreed. */
MSV_INLINE bool place_late(msv_reduction *reduction) {
    return MSV_LIKELY(!reduction->receives || !reduction->recv.vector) || place(reduction);
}

/* Once this rank's range is known. */
MSV_INLINE bool aim(msv_reduction *reduction) {
    if (!reduction->receives)
        return true;
    const msv_target *recv = &reduction->recv;
    const bool plainly_in_place = !recv->vector && recv->region.base == reduction->send.base;
    if (!plainly_in_place && MSV_UNLIKELY(msv_target_meets(recv, &reduction->send)) &&
        !msv_reduction_settle_overlap(reduction))
        return false;
    return recv->vector || place(reduction);
}

MSV_INLINE bool prepare(msv_reduction *reduction, msv_operation operation) {
    msv_call *call = reduction->base.request.call;
    const msv_op op = reduction->op;
    if ((operation == MSV_REDUCE && !msv_call_check_rank(call, "root", reduction->root)) ||
        !msv_source_resolve(call, "the source", reduction->send_buffer, &reduction->send))
        return false;
    const msv_type type = reduction->base.type = reduction->send.type;
    if (reduction->receives &&
        (!msv_target_resolve(call, "the destination", reduction->recv_buffer, &reduction->recv) ||
         !msv_check_types(call, type, reduction->recv.region.type)))
        return false;
    reduction->reducer.kernel = msv_kernel_for(op, type);
    reduction->reducer.size = type.size;
    reduction->commutes = true;
    if (MSV_UNLIKELY(!reduction->reducer.kernel || reduction->options || msv_has_owners(op)) &&
        !msv_reduction_bind_slowly(reduction))
        return false;

    msv_signature *signature = &reduction->base.signature;
    signature->operation |= (uint32_t)op << 8 | (uint32_t)(op == MSV_CUSTOM && reduction->commutes) << 16;
    signature->fingerprint += type.size; /* Untyped bytes match any type, but would be cut differently. */
    signature->type = msv_type_encode(type);
    signature->bytes = reduction->send.bytes;
    reduction->count = msv_elements_in(reduction->send.bytes, type);
    reduction->wanted =
        reduction->receives && !(op == MSV_CUSTOM && reduction->last < 0) ? reduction->count : 0;
    reduction->in = reduction->send.base;
    if (MSV_UNLIKELY(reduction->send.layout || msv_has_owners(op)) && !msv_reduction_stage_input(reduction))
        return false;
    if (operation == MSV_REDUCE_SCATTERV)
        return msv_reduction_own_count(reduction);
    return (operation != MSV_REDUCE_SCATTER || msv_reduction_cut_evenly(reduction)) && aim(reduction);
}

MSV_INLINE void post_data(msv_reduction *reduction, msv_operation operation) {
    const msv_call *call = reduction->base.request.call;
    msv_comm *comm = call->comm;
    reduction->base.phase = MSV_PHASE_HANDSHAKE;
    if (MSV_UNLIKELY(comm->direct)) {
        msv_coll_skip_handshake(&reduction->base);
        return;
    }
    const bool combines =
        !call->error && !msv_is_prefix(operation) && (reduction->commutes || comm->in_order);
    const size_t bytes = call->error || comm->size == 1 ? 0 : reduction->count * reduction->reducer.size;
    const size_t length = bytes <= (combines ? comm->carried_from_one : comm->carried_from_all) ? bytes : 0;
    msv_copy(msv_handshake_begin(comm, &reduction->base.handshake, length), reduction->in, length);
    const unsigned apart =
        operation == MSV_ALLREDUCE && reduction->out == reduction->in ? 0 : MSV_RECORD_APART;
    msv_coll_post(&reduction->base, length < bytes ? MSV_RECORD_NO_DATA | apart : 0, length,
                  combines ? &reduction->reducer : NULL);
}

/* The data goes along, ahead of the count, if no error can be returned: one that the counts bring to light
 * would need a second handshake. In a tree it would be combined in another order than by that one. */
static void post_count(msv_reduction *reduction) {
    const msv_call *call = reduction->base.request.call;
    msv_comm *comm = call->comm;
    reduction->base.phase = MSV_PHASE_SIZING;
    if (comm->direct) {
        msv_coll_skip_handshake(&reduction->base);
        return;
    }
    const size_t count_bytes = comm->carried_from_all >= sizeof(size_t) ? sizeof(size_t) : 0;
    const bool carries = comm->flat && !(comm->flags & MSV_RECORD_RETURNS) && !call->error &&
                         reduction->count * reduction->reducer.size <= comm->carried_from_all - count_bytes;
    const size_t bytes = carries ? reduction->count * reduction->reducer.size : 0;
    char *payload = msv_handshake_begin(comm, &reduction->base.handshake, bytes + count_bytes);
    msv_copy(payload, reduction->in, bytes);
    msv_copy(payload + bytes, &reduction->wanted, count_bytes);
    msv_coll_post(&reduction->base,
                  (carries ? 0U : MSV_RECORD_NO_DATA) | (count_bytes ? 0U : MSV_RECORD_NO_COUNTS),
                  bytes + count_bytes, NULL);
}

MSV_INLINE void open_reduction(msv_reduction *reduction, msv_operation operation) {
    const msv_call *call = reduction->base.request.call;
    const msv_comm *comm = call->comm;
    msv_coll_sign(&reduction->base, operation, operation == MSV_REDUCE ? reduction->root : -1);
    reduction->receives = operation != MSV_REDUCE || comm->rank == reduction->root;
    reduction->last = msv_is_prefix(operation) ? comm->rank - (operation == MSV_EXSCAN) : comm->size - 1;
    reduction->staged = false;
    reduction->first = reduction->wanted = 0;
    reduction->in = reduction->out = NULL;
    if (!call->error)
        (void)prepare(reduction, operation);
    if (operation == MSV_REDUCE_SCATTERV)
        post_count(reduction);
    else
        post_data(reduction, operation);
}

MSV_INLINE void finish(msv_reduction *reduction) {
    if (MSV_UNLIKELY(reduction->staged || reduction->last <= 0))
        msv_reduction_finish_slowly(reduction);
}

/* Not from this rank's cell, which has gone to a peer's cache, unless the result would overwrite it. */
MSV_INLINE const char *own_input(const msv_reduction *reduction) {
    const msv_comm *comm = reduction->base.request.call->comm;
    const size_t bytes = reduction->count * reduction->reducer.size;
    const bool overlaps = (uintptr_t)reduction->out - (uintptr_t)reduction->in < bytes;
    const bool read_first =
        reduction->first == 0 && reduction->reducer.kernel && comm->rank >= reduction->last - 1;
    if (MSV_LIKELY(!overlaps || read_first))
        return reduction->in;
    return comm->spans ? msv_handshake_part(comm, comm->rank).data
                       : memcpy(comm->record->data, reduction->in, bytes);
}

MSV_INLINE const char *input(const msv_comm *comm, int rank, const char *own, size_t offset) {
    return rank == comm->rank ? own : msv_handshake_part(comm, rank).data + offset;
}

static MSV_COLD void restore_owners(const msv_reduction *reduction) {
    if (reduction->staged)
        msv_mark_restore(reduction->owners_mark);
}

MSV_INLINE void deliver(msv_reduction *reduction) {
    const msv_comm *comm = reduction->base.request.call->comm;
    const msv_record *combined = reduction->base.handshake.result;
    if (MSV_UNLIKELY(!place_late(reduction))) {
        msv_target_restore(&reduction->recv);
        restore_owners(reduction);
        return;
    }
    if (reduction->wanted == 0)
        return;
    const size_t low = reduction->first * reduction->reducer.size;
    const size_t bytes = reduction->wanted * reduction->reducer.size;
    char *out = reduction->out;
    if (MSV_LIKELY(!combined && reduction->last > 0)) {
        const char *own = own_input(reduction) + low;
        const char *right = input(comm, reduction->last, own, low);
        for (int rank = reduction->last - 1; rank >= 0; rank--, right = out)
            msv_reducer_apply(&reduction->reducer, out, input(comm, rank, own, low), right,
                              reduction->wanted);
    } else if (combined) {
        msv_copy(out, msv_record_payload(combined) + low, bytes);
    } else if (reduction->last == 0) {
        memmove(out, input(comm, 0, reduction->in, 0), bytes);
    }
    finish(reduction);
}

static void learn_counts(msv_reduction *reduction) {
    const msv_comm *comm = reduction->base.request.call->comm;
    size_t *counts = msv_comm_table(comm, MSV_IN_BYTES);
    reduction->base.phase = MSV_PHASE_COUNTING;
    reduction->by_mpi = reduction->base.handshake.flags & MSV_RECORD_NO_COUNTS;
    if (reduction->by_mpi)
        msv_net_collect(&comm->net,
                        &(msv_net_collective){.operation = MSV_ALLGATHER,
                                              .send = &reduction->wanted,
                                              .recv = counts,
                                              .count = sizeof *counts,
                                              .blocking = msv_coll_may_block(&reduction->base)},
                        &reduction->task);
    else
        for (int rank = 0; rank < comm->size; rank++) {
            if (rank == comm->rank) {
                counts[rank] = reduction->wanted;
                continue;
            }
            const msv_contribution part = msv_handshake_part(comm, rank);
            memcpy(&counts[rank], part.data + part.bytes - sizeof *counts, sizeof *counts);
        }
}

/* The ranks of a scattered v-form first tell each other how much each takes. */
static msv_verdict step_counts(msv_reduction *reduction) {
    if (reduction->base.phase == MSV_PHASE_SIZING) {
        const msv_verdict verdict = msv_coll_poll(&reduction->base);
        if (verdict != MSV_AGREED)
            return verdict;
        learn_counts(reduction);
    }
    if (reduction->by_mpi && !msv_net_collected(&reduction->task))
        return MSV_PENDING;
    if (msv_reduction_check_counts(reduction))
        (void)aim(reduction);
    if (reduction->base.handshake.flags & MSV_RECORD_NO_DATA)
        post_data(reduction, reduction->operation);
    else
        reduction->base.phase = MSV_PHASE_HANDSHAKE;
    return MSV_AGREED;
}

static bool step(msv_coll *collective) {
    msv_reduction *reduction = (msv_reduction *)collective;
    msv_verdict verdict = MSV_AGREED;
    if (collective->phase == MSV_PHASE_QUEUED)
        open_reduction(reduction, reduction->operation);
    if (collective->phase == MSV_PHASE_SIZING || collective->phase == MSV_PHASE_COUNTING)
        verdict = step_counts(reduction);
    if (collective->phase == MSV_PHASE_HANDSHAKE) {
        verdict = msv_coll_poll(collective);
        if (verdict == MSV_AGREED && !(collective->handshake.flags & MSV_RECORD_NO_DATA)) {
            deliver(reduction);
            return true;
        }
        if (verdict == MSV_AGREED) {
            if (place_late(reduction))
                (void)msv_reduction_prepare_bulk(reduction);
            msv_coll_confirm(collective);
        }
    }
    if (collective->phase == MSV_PHASE_CONFIRMING) {
        verdict = msv_coll_poll(collective);
        if (verdict == MSV_AGREED) {
            collective->phase = MSV_PHASE_MOVING;
            msv_reduction_start_bulk(reduction);
        } else if (verdict == MSV_ABANDONED && reduction->receives) {
            msv_target_restore(&reduction->recv);
        }
    }
    if (verdict == MSV_ABANDONED)
        restore_owners(reduction);
    if (verdict != MSV_AGREED)
        return verdict == MSV_ABANDONED;
    if (!msv_reduction_step_bulk(reduction))
        return false;
    finish(reduction);
    return true;
}

typedef struct arguments {
    msv_operation operation;
    const msv_buffer *send, *recv;
    msv_op op;
    const msv_reduce_options *options;
} arguments;

MSV_INLINE void init(msv_reduction *reduction, arguments given, bool blocking) {
    msv_coll_init(&reduction->base, step, blocking);
    reduction->operation = given.operation;
    reduction->op = given.op;
    reduction->root = given.options ? given.options->root : 0;
    reduction->send_buffer = given.send;
    reduction->recv_buffer = given.recv;
    reduction->options = given.options;
}

void msv_reduction_init(msv_reduction *reduction, const msv_round *round, bool blocking) {
    init(reduction, (arguments){round->operation, &round->send, &round->recv, round->op, &round->options},
         blocking);
}

MSV_INLINE msv_status run(msv_call *call, arguments given) {
    msv_reduction reduction;
    init(&reduction, given, true);
    const bool opens_now = msv_coll_is_next(&reduction.base, call) && given.operation != MSV_REDUCE_SCATTERV;
    if (opens_now)
        open_reduction(&reduction, given.operation);
    if (opens_now && msv_coll_carried_soon(&reduction.base)) {
        deliver(&reduction);
        msv_coll_tidy(call->comm);
    } else {
        msv_coll_block(&reduction.base);
    }
    return msv_coll_status(&reduction.base);
}

msv_status msv_reduce_run(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                          msv_op op, const msv_reduce_options *options) {
    return call->abandoned ? (msv_status){.error = (msv_code)call->error}
                           : run(call, (arguments){operation, &send, &recv, op, options});
}

typedef struct started_reduction {
    msv_reduction reduction;
    msv_buffer send, recv;
    msv_reduce_options options;
} started_reduction;

static void list_buffers(const void *owner, msv_pinning *pinning) {
    const msv_reduction *reduction = owner;
    msv_pin_buffer(pinning, reduction->send_buffer, MSV_PIN_READ);
    if (reduction->options)
        msv_pin_buffer(pinning, &reduction->options->index, MSV_PIN_READ);
    if (reduction->operation == MSV_REDUCE && reduction->root != reduction->base.request.call->comm->rank)
        return;
    msv_pin_buffer(pinning, reduction->recv_buffer, MSV_PIN_WRITTEN);
    if (reduction->options)
        msv_pin_buffer(pinning, &reduction->options->owners, MSV_PIN_WRITTEN);
}

/* Without memory for a request, it tells the other ranks, which does wait for them. */
static msv_request *start(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                          msv_op op, const msv_reduce_options *options) {
    size_t extra = msv_keep_bytes(&send, MSV_KEEP_SOURCE) + msv_keep_bytes(&recv, MSV_KEEP_TARGET);
    if (options)
        extra += msv_keep_bytes(&options->index, MSV_KEEP_SOURCE) +
                 msv_keep_bytes(&options->owners, MSV_KEEP_TARGET) +
                 msv_keep_bytes(&options->recv_counts, MSV_KEEP_TABLE);
    started_reduction *started = msv_request_new(call, &msv_coll_kind, sizeof *started, extra);
    if (!started) {
        (void)msv_reduce_run(call, operation, send, recv, op, options);
        return NULL;
    }
    msv_request *request = &started->reduction.base.request;
    started->send = send;
    msv_request_keep(request, &started->send, MSV_KEEP_SOURCE);
    started->recv = recv;
    msv_request_keep(request, &started->recv, MSV_KEEP_TARGET);
    if (options) {
        started->options = *options;
        msv_request_keep(request, &started->options.index, MSV_KEEP_SOURCE);
        msv_request_keep(request, &started->options.owners, MSV_KEEP_TARGET);
        msv_request_keep(request, &started->options.recv_counts, MSV_KEEP_TABLE);
    }
    init(&started->reduction,
         (arguments){operation, &started->send, &started->recv, op, options ? &started->options : NULL},
         false);
    if (MSV_UNLIKELY(call->comm->settings.check))
        msv_checksum_request(
            request, &started->send,
            operation != MSV_REDUCE || started->reduction.root == call->comm->rank ? &started->recv : NULL);
    msv_coll_launch(&started->reduction.base);
    msv_active_open(msv_request_active(request), list_buffers, &started->reduction);
    return request;
}

MSV_INLINE msv_status run_public(msv_comm *comm, const char *name, msv_site site, arguments given) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return msv_call_refused();
    return msv_call_leave(&call, given.operation == MSV_ALLREDUCE
                                     ? run(&call, given)
                                     : msv_reduce_run(&call, given.operation, *given.send, *given.recv,
                                                      given.op, given.options));
}

MSV_INLINE msv_request *start_public(msv_comm *comm, const char *name, msv_site site, arguments given) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return NULL;
    msv_request *request = start(&call, given.operation, *given.send, *given.recv, given.op, given.options);
    msv_call_end(&call);
    return request;
}

#define PARAMETERS                                                                                  \
    msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op, const msv_reduce_options *options, \
        msv_site site

#define BOTH_FORMS(name, operation)                                             \
    msv_status msv_##name##_at(PARAMETERS) {                                    \
        return run_public(comm, "msv_" #name, MSV_SITE(options, site),          \
                          (arguments){operation, &send, &recv, op, options});   \
    }                                                                           \
    msv_request *msv_i##name##_at(PARAMETERS) {                                 \
        return start_public(comm, "msv_i" #name, MSV_SITE(options, site),       \
                            (arguments){operation, &send, &recv, op, options}); \
    }

BOTH_FORMS(reduce, MSV_REDUCE)
BOTH_FORMS(allreduce, MSV_ALLREDUCE)
BOTH_FORMS(scan, MSV_SCAN)
BOTH_FORMS(exscan, MSV_EXSCAN)
BOTH_FORMS(reduce_scatter, MSV_REDUCE_SCATTER)
BOTH_FORMS(reduce_scatterv, MSV_REDUCE_SCATTERV)

void *msv_reduce_scalar_at(msv_comm *comm, void *value, msv_type type, msv_op op, const msv_options *options,
                           msv_site site) {
    static const char *const names[] = {[MSV_SUM] = "msv_sum",
                                        [MSV_MIN] = "msv_min",
                                        [MSV_MAX] = "msv_max",
                                        [MSV_LAND] = "msv_all",
                                        [MSV_LOR] = "msv_any"};
    const char *name = (size_t)op < MSV_LENGTH(names) && names[op] ? names[op] : "msv_reduce_scalar";
    const msv_buffer buffer = msv_buffer_make(MSV_FORM_SPAN, value, 1, type, false);
    if (run_public(comm, name, MSV_SITE(options, site),
                   (arguments){MSV_ALLREDUCE, &buffer, &buffer, op, NULL})
            .error)
        memset(value, 0, type.size);
    return value;
}
