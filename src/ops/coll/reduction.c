/* Reductions and scans. The algorithm is inlined with a constant operation into the calls that programs make
 * most. */
#include "ops/coll/reduction_operands.h"
#include "ops/coll/steps.h"

#include <missive/scalar.h>

/* Sizes the destination, and points `out` at it. */
MSV_INLINE bool place(msv_coll *coll) {
    const size_t bytes = coll->data.wanted * coll->data.type.size;
    msv_coll_mark(coll, coll->args.recv);
    if (!msv_target_fit(coll->request.call, &coll->data.recv, bytes))
        return false;
    coll->data.arrived = bytes;
    coll->data.out = coll->data.recv.region.base;
    return MSV_LIKELY(!coll->data.recv.region.layout && !msv_has_owners(coll->args.op)) ||
           msv_reduction_stage_output(coll);
}

/* A vector is left as it is until the ranks have agreed. */
MSV_INLINE bool place_late(msv_coll *coll) {
    return MSV_LIKELY(!coll->data.receives || !coll->data.recv.vector) || place(coll);
}

/* Once this rank's range is known. */
MSV_INLINE bool aim(msv_coll *coll) {
    if (!coll->data.receives)
        return true;
    const msv_target *recv = &coll->data.recv;
    const bool plainly_in_place = !recv->vector && recv->region.base == coll->data.send.base;
    if (!plainly_in_place && MSV_UNLIKELY(msv_target_overlaps(recv, &coll->data.send)) &&
        !msv_reduction_settle_overlap(coll))
        return false;
    return recv->vector || place(coll);
}

MSV_INLINE bool check(msv_coll *coll, msv_operation operation) {
    msv_call *call = coll->request.call;
    const msv_op op = coll->args.op;
    if ((operation == MSV_REDUCE && !msv_call_check_rank(call, "root", coll->args.root)) ||
        !msv_source_resolve(call, "the source", coll->args.send, &coll->data.send))
        return false;
    const msv_type type = coll->data.type = coll->data.send.type;
    if (coll->data.receives &&
        (!msv_target_resolve(call, "the destination", coll->args.recv, &coll->data.recv) ||
         !msv_check_types(call, type, coll->data.recv.region.type)))
        return false;
    coll->data.reducer.kernel = msv_kernel_for(op, type);
    coll->data.reducer.size = type.size;
    coll->data.commutes = true;
    if (MSV_UNLIKELY(!coll->data.reducer.kernel || coll->args.options || msv_has_owners(op)) &&
        !msv_reduction_bind_slowly(coll))
        return false;

    msv_signature *signature = &coll->signature;
    signature->operation |= (uint32_t)op << 8 | (uint32_t)(op == MSV_CUSTOM && coll->data.commutes) << 16;
    signature->fingerprint += type.size; /* Untyped bytes match any type, but would be cut differently. */
    signature->type = msv_type_encode(type);
    signature->bytes = coll->data.send.bytes;
    coll->data.count = msv_elements_in(coll->data.send.bytes, type);
    /* The program's operator has no known identity, and MPI leaves the destination alone. */
    const bool gets_nothing = coll->data.last < 0 && (op == MSV_CUSTOM || call->comm->context->serves_mpi);
    coll->data.wanted = coll->data.receives && !gets_nothing ? coll->data.count : 0;
    coll->data.in = coll->data.send.base;
    if (MSV_UNLIKELY(coll->data.send.layout || msv_has_owners(op)) && !msv_reduction_stage_input(coll))
        return false;
    if (operation == MSV_REDUCE_SCATTERV)
        return msv_reduction_own_count(coll);
    return (operation != MSV_REDUCE_SCATTER || msv_reduction_cut_evenly(coll)) && aim(coll);
}

MSV_INLINE void post_data(msv_coll *coll, msv_operation operation) {
    const msv_call *call = coll->request.call;
    msv_comm *comm = call->comm;
    if (MSV_UNLIKELY(comm->direct)) {
        msv_coll_skip_handshake(coll);
        return;
    }
    const bool combines = !call->error && (msv_is_prefix(operation) ? comm->spans && comm->in_order
                                                                    : coll->data.commutes || comm->in_order);
    const size_t bytes = call->error || comm->size == 1 ? 0 : coll->data.count * coll->data.reducer.size;
    const size_t length = bytes <= msv_carried(comm, operation, combines) ? bytes : 0;
    msv_copy(msv_handshake_begin(comm, &coll->handshake, length), coll->data.in, length);
    if (msv_flow_of(operation) != MSV_FLOW_ALL && !call->error)
        msv_handshake_direct(comm, &coll->handshake, msv_flow_of(operation), coll->signature.root,
                             coll->args.may_leave && length == bytes);
    const unsigned apart =
        operation == MSV_ALLREDUCE && coll->data.out == coll->data.in ? 0 : MSV_RECORD_APART;
    msv_coll_post(coll, length < bytes ? MSV_RECORD_NO_DATA | apart : 0, length,
                  combines ? &coll->data.reducer : NULL);
}

MSV_INLINE void sign(msv_coll *coll, msv_operation operation) {
    const msv_call *call = coll->request.call;
    const msv_comm *comm = call->comm;
    msv_coll_sign(coll, operation, operation == MSV_REDUCE ? coll->args.root : -1);
    coll->data.receives = operation != MSV_REDUCE || comm->rank == coll->args.root;
    coll->data.last = msv_is_prefix(operation) ? comm->rank - (operation == MSV_EXSCAN) : comm->size - 1;
    coll->data.staged = false;
    coll->data.first = coll->data.wanted = 0;
    coll->data.in = coll->data.out = NULL;
    if (!call->error)
        (void)check(coll, operation);
}

/* Not from this rank's cell, which has gone to a peer's cache, unless the result would overwrite it. */
MSV_INLINE const char *own_input(const msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    const size_t bytes = coll->data.count * coll->data.reducer.size;
    const bool overlaps = (uintptr_t)coll->data.out - (uintptr_t)coll->data.in < bytes;
    const bool read_first =
        coll->data.first == 0 && coll->data.reducer.kernel && comm->rank >= coll->data.last - 1;
    if (MSV_LIKELY(!overlaps || read_first))
        return coll->data.in;
    return memcpy(comm->spare_payload, coll->data.in, bytes);
}

MSV_INLINE const char *input(const msv_comm *comm, int rank, const char *own, size_t offset) {
    return rank == comm->rank ? own : msv_handshake_part(comm, rank).data + offset;
}

MSV_INLINE void deliver(msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    const char *combined = coll->handshake.result;
    if (MSV_UNLIKELY(!place_late(coll))) {
        msv_coll_restore(coll);
        return;
    }
    if (coll->data.wanted == 0)
        return;
    const size_t low = coll->data.first * coll->data.reducer.size;
    const size_t bytes = coll->data.wanted * coll->data.reducer.size;
    char *out = coll->data.out;
    const int first = MSV_UNLIKELY(comm->spans) ? coll->handshake.first : 0;
    if (MSV_LIKELY(!combined && coll->data.last > first)) {
        const char *own = own_input(coll) + low;
        const char *right = input(comm, coll->data.last, own, low);
        for (int rank = coll->data.last - 1; rank >= first; rank--, right = out)
            msv_reducer_apply(&coll->data.reducer, out, input(comm, rank, own, low), right,
                              coll->data.wanted);
    } else if (combined) {
        msv_copy(out, combined + low, bytes);
    } else if (coll->data.last == first) {
        memmove(out, input(comm, first, coll->data.in, 0), bytes);
    }
    if (MSV_UNLIKELY(coll->data.staged || coll->data.last <= 0))
        msv_reduction_finish_slowly(coll);
}

static void post_any(msv_coll *coll) {
    sign(coll, coll->args.operation);
    post_data(coll, coll->args.operation);
}

static void deliver_any(msv_coll *coll) {
    deliver(coll);
}

/* A node can combine its ranks first if their order does not matter, or if they are consecutive. */
static const msv_route *choose_route(const msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    const msv_operation operation = coll->args.operation;
    const size_t size = coll->data.reducer.size;
    if (size > MSV_STREAM_ELEMENT || (comm->spans && !comm->has_levels))
        return &msv_reduce_by_mpi;
    if (!comm->spans)
        return &msv_reduce_by_stream;
    const bool is_total = operation == MSV_REDUCE || operation == MSV_ALLREDUCE;
    const bool fits =
        is_total || msv_is_prefix(operation) || coll->data.count * size <= comm->settings.split_bytes;
    return fits && (comm->in_order || (is_total && coll->data.commutes)) ? &msv_reduce_by_nodes
                                                                         : &msv_reduce_by_mpi;
}

static void prepare(msv_coll *coll) {
    (void)place_late(coll);
    coll->route = choose_route(coll);
}

const msv_algorithm msv_reduction_algorithm = {
    post_any, deliver_any, NULL, prepare, msv_reduction_finish_slowly, false};

/* ---- The scattered v-form, whose ranks first tell each other how much each takes ---- */

/* The data goes along, ahead of the count, if no error can be returned: one that the counts bring to light
 * would need a second handshake. In a tree it would be combined in another order than by that one. */
static void post_count(msv_coll *coll) {
    sign(coll, MSV_REDUCE_SCATTERV);
    const msv_call *call = coll->request.call;
    msv_comm *comm = call->comm;
    if (comm->direct) {
        msv_coll_skip_handshake(coll);
        return;
    }
    const size_t count_bytes = comm->carried_from_all >= sizeof(size_t) ? sizeof(size_t) : 0;
    const bool carries = comm->flat && !(comm->flags & MSV_RECORD_RETURNS) && !call->error &&
                         coll->data.count * coll->data.reducer.size <= comm->carried_from_all - count_bytes;
    const size_t bytes = carries ? coll->data.count * coll->data.reducer.size : 0;
    char *payload = msv_handshake_begin(comm, &coll->handshake, bytes + count_bytes);
    msv_copy(payload, coll->data.in, bytes);
    msv_copy(payload + bytes, &coll->data.wanted, count_bytes);
    msv_coll_post(coll, (carries ? 0U : MSV_RECORD_NO_DATA) | (count_bytes ? 0U : MSV_RECORD_NO_COUNTS),
                  bytes + count_bytes, NULL);
}

static void learn_counts(msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    size_t *counts = msv_comm_table(comm, MSV_IN_BYTES);
    if (coll->handshake.flags & MSV_RECORD_NO_COUNTS) {
        msv_coll_fetch_counts(coll, (msv_net_collective){.operation = MSV_ALLGATHER,
                                                         .send = &coll->data.wanted,
                                                         .recv = counts,
                                                         .count = sizeof *counts});
        return;
    }
    counts[comm->rank] = coll->data.wanted;
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank)
            continue;
        const msv_contribution part = msv_handshake_part(comm, rank);
        memcpy(&counts[rank], part.data + part.bytes - sizeof *counts, sizeof *counts);
    }
}

static void deliver_with_counts(msv_coll *coll) {
    learn_counts(coll);
    if (msv_reduction_check_counts(coll) && aim(coll))
        deliver_any(coll);
}

static void post_after_counts(msv_coll *coll) {
    if (msv_reduction_check_counts(coll))
        (void)aim(coll);
    coll->algorithm = &msv_reduction_algorithm;
    post_data(coll, MSV_REDUCE_SCATTERV);
}

const msv_algorithm msv_scattered_reduction_algorithm = {
    post_count, deliver_with_counts, learn_counts, post_after_counts, NULL, false};

/* ---- The calls ---- */

#define ARGS(operation, may_leave) \
    ((msv_coll_args){operation, op, options ? options->root : 0, &send, &recv, NULL, options, may_leave})

MSV_INLINE msv_status run(msv_call *call, msv_coll_args args) {
    msv_coll coll;
    if (args.operation == MSV_REDUCE_SCATTERV) {
        msv_coll_init(&coll, call, &msv_scattered_reduction_algorithm, args, true);
        MSV_COLL_RUN(&coll, post_count(&coll), deliver_with_counts(&coll));
    } else {
        msv_coll_init(&coll, call, &msv_reduction_algorithm, args, true);
        MSV_COLL_RUN(&coll, (sign(&coll, args.operation), post_data(&coll, args.operation)), deliver(&coll));
    }
    return msv_coll_status(&coll);
}

msv_status msv_reduce_call(msv_call *call, const msv_coll_args *args) {
    switch (args->operation) {
        MSV_RUN_AS(MSV_REDUCE);
        MSV_RUN_AS(MSV_ALLREDUCE);
        MSV_RUN_AS(MSV_SCAN);
    default:
        return run(call, *args);
    }
}

msv_status msv_reduce_run(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                          msv_op op, const msv_reduce_options *options) {
    return call->abandoned ? (msv_status){.error = (msv_code)call->error}
                           : msv_reduce_call(call, &ARGS(operation, false));
}

MSV_INLINE msv_status run_public(msv_comm *comm, const char *name, msv_site site, msv_coll_args args) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return msv_call_refused();
    return msv_call_leave(&call,
                          args.operation <= MSV_SCAN ? run(&call, args) : msv_reduce_call(&call, &args));
}

#define PARAMETERS                                                                                  \
    msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op, const msv_reduce_options *options, \
        msv_site site

#define BOTH_FORMS(name, operation, algorithm)                                                 \
    msv_status msv_##name##_at(PARAMETERS) {                                                   \
        return run_public(comm, "msv_" #name, MSV_SITE(options, site), ARGS(operation, true)); \
    }                                                                                          \
    msv_request *msv_i##name##_at(PARAMETERS) {                                                \
        return msv_coll_start(comm, "msv_i" #name, MSV_SITE(options, site), &algorithm,        \
                              &ARGS(operation, true));                                         \
    }

BOTH_FORMS(reduce, MSV_REDUCE, msv_reduction_algorithm)
BOTH_FORMS(allreduce, MSV_ALLREDUCE, msv_reduction_algorithm)
BOTH_FORMS(scan, MSV_SCAN, msv_reduction_algorithm)
BOTH_FORMS(exscan, MSV_EXSCAN, msv_reduction_algorithm)
BOTH_FORMS(reduce_scatter, MSV_REDUCE_SCATTER, msv_reduction_algorithm)
BOTH_FORMS(reduce_scatterv, MSV_REDUCE_SCATTERV, msv_scattered_reduction_algorithm)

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
                   (msv_coll_args){MSV_ALLREDUCE, op, 0, &buffer, &buffer, NULL, NULL, false})
            .error)
        memset(value, 0, type.size);
    return value;
}
