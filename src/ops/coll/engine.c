#include "ops/coll/engine.h"

#include "ops/handshake/disagreement.h"

#include <stdlib.h>

/* ---- The phases ---- */

/* For an error that the other ranks cannot be told of. */
static void end_job_on_error(const msv_call *call) {
    if (!call->error)
        return;
    msv_report(call->comm->errors.text);
    msv_end_job(EXIT_FAILURE);
}

void msv_coll_skip_handshake(msv_coll *coll) {
    end_job_on_error(coll->request.call);
    coll->phase = MSV_PHASE_HANDSHAKE;
    coll->handshake.agreed = coll->signature;
    coll->handshake.flags = MSV_RECORD_NO_DATA | MSV_RECORD_NO_COUNTS | MSV_RECORD_APART | coll->flags |
                            (coll->request.call->comm->polls_always ? MSV_RECORD_POLLS : 0);
    coll->handshake.stage = MSV_HANDSHAKE_OVER;
}

void msv_coll_fetch_counts(msv_coll *coll, msv_net_collective fetch) {
    const msv_comm *comm = coll->request.call->comm;
    fetch.root = coll->args.root;
    fetch.blocking = msv_handshake_may_block(comm, &coll->handshake);
    coll->is_fetching = true;
    msv_net_collect(&comm->net, &fetch, &coll->routing.mpi.task);
}

void msv_coll_restore(msv_coll *coll) {
    while (coll->mark_count)
        msv_mark_restore(coll->marks[--coll->mark_count]);
}

/* An error since the handshake has already ended the job, unless some rank has errors returned. Only then do
 * the ranks shake hands again, so that one that could not size its destination leaves nobody waiting. */
static void confirm(msv_coll *coll) {
    msv_call *call = coll->request.call;
    const msv_bulk bulk = msv_coll_bulk(coll);
    if (!call->error && coll->route->prepare)
        coll->route->prepare(&bulk, &coll->routing);
    if ((coll->handshake.flags & (MSV_RECORD_RETURNS | MSV_RECORD_LEAVES)) == MSV_RECORD_RETURNS) {
        (void)msv_handshake_begin(call->comm, &coll->handshake, 0);
        msv_coll_post(coll, 0, 0, NULL);
    } else {
        end_job_on_error(call);
    }
    coll->phase = MSV_PHASE_CONFIRMING;
}

static void run_if_given(void (*function)(msv_coll *), msv_coll *coll) {
    if (function)
        function(coll);
}

/* In a gatherv, a rank may leave without learning that another's block is large. The root sorts that out. */
static bool must_repeat(const msv_coll *coll) {
    const unsigned flags = coll->handshake.flags;
    return (flags & MSV_RECORD_LEAVES) &&
           (coll->algorithm->needs_all ||
            ((flags & MSV_RECORD_NO_DATA) && coll->args.operation != MSV_GATHERV));
}

/* Whether the progress thread must leave the rest to the rank itself. */
static bool is_beyond_helper(const msv_coll *coll) {
    const msv_comm *comm = coll->request.call->comm;
    const bool has_route = coll->phase >= MSV_PHASE_CONFIRMING;
    const bool needs_mpi = comm->spans || (has_route && coll->route == &msv_reduce_by_mpi);
    if (!(needs_mpi && comm->context->without_mpi) &&
        !(coll->calls_program && coll->phase != MSV_PHASE_QUEUED))
        return false;
    MSV_SET_HINT(comm->context->doorbell->is_stuck, true);
    return true;
}

/* Says whether the collective is done. */
static bool step(msv_coll *coll) {
    msv_call *call = coll->request.call;
    msv_handshake *handshake = &coll->handshake;
    const bool in_background = call->comm->context->in_background;
    if (MSV_UNLIKELY(in_background)) {
        if (is_beyond_helper(coll))
            return false;
        msv_float_mode_set(coll->float_mode);
    }
    if (coll->phase == MSV_PHASE_QUEUED)
        coll->algorithm->post(coll);
    while (coll->phase != MSV_PHASE_MOVING) {
        if (coll->phase == MSV_PHASE_COUNTING) {
            if (coll->is_fetching && !msv_net_collected(&coll->routing.mpi.task))
                return false;
            coll->algorithm->prepare(coll);
            if (coll->phase == MSV_PHASE_COUNTING)
                confirm(coll);
        }
        if ((MSV_UNLIKELY(in_background) && is_beyond_helper(coll)) ||
            !msv_handshake_poll(call->comm, handshake))
            return false;
        if (MSV_UNLIKELY(!msv_handshake_is_clean(handshake) || handshake->diagnosing)) {
            if (handshake->flags & MSV_RECORD_LEAVES)
                msv_conflict_end_job(call, &coll->signature, call->comm->collective_count, NULL);
            msv_coll_restore(coll);
            return msv_disagreement_step(call, handshake, &coll->signature);
        }
        if (coll->phase == MSV_PHASE_CONFIRMING) {
            const msv_bulk bulk = msv_coll_bulk(coll);
            coll->phase = MSV_PHASE_MOVING;
            coll->route->start(&bulk, &coll->routing);
        } else if (must_repeat(coll)) {
            msv_coll_restore(coll);
            coll->is_repeated = true;
            coll->args.may_leave = false;
            coll->algorithm->post(coll);
        } else if (handshake->flags & MSV_RECORD_NO_DATA) {
            coll->phase = MSV_PHASE_COUNTING;
            coll->is_fetching = false;
            run_if_given(coll->algorithm->count, coll);
        } else {
            run_if_given(coll->algorithm->deliver, coll);
            return true;
        }
    }
    const msv_bulk bulk = msv_coll_bulk(coll);
    if (!coll->route->step(&bulk, &coll->routing))
        return false;
    run_if_given(coll->algorithm->finish, coll);
    return true;
}

/* ---- The queue ---- */

static msv_coll *first_in(const msv_comm *comm) {
    MSV_ASSERT(!msv_list_empty(&comm->collectives));
    return MSV_CONTAINER(comm->collectives.next, msv_coll, in_queue);
}

void msv_coll_advance(msv_comm *comm) {
    while (!msv_list_empty(&comm->collectives)) {
        msv_coll *first = first_in(comm);
        comm->first_collective = &first->request;
        if (!step(first))
            return;
        if (first->again && !first->request.call->abandoned && first->again(first))
            continue;
        msv_list_remove(&first->in_queue);
        first->request.pending = 0;
        comm->context->events++;
        msv_coll_trim_scratch(comm);
        msv_scratch_trim(&comm->relayed);
    }
    msv_list_remove(&comm->in_collecting);
    if (MSV_HINT(comm->context->doorbell->has_collectives) && msv_list_empty(&comm->context->collecting))
        MSV_SET_HINT(comm->context->doorbell->has_collectives, false);
}

void msv_coll_launch(msv_coll *coll, const msv_request_kind *kind) {
    msv_comm *comm = coll->request.call->comm;
    coll->request.kind = kind;
    coll->request.pending = 1;
    if (msv_list_empty(&comm->collectives))
        msv_list_append(&comm->context->collecting, &comm->in_collecting);
    msv_list_append(&comm->collectives, &coll->in_queue);
    msv_coll_advance(comm);
    /* A closing communicator's stays in the queue though nobody waits for it. */
    if (!msv_list_empty(&coll->in_queue)) {
        coll->float_mode = msv_float_mode_get();
        MSV_SET_HINT(comm->context->doorbell->has_collectives, true);
    }
}

void msv_coll_block(msv_coll *coll) {
    msv_coll_launch(coll, &msv_coll_kind);
    msv_request *request = &coll->request;
    msv_await_many(request->call, &request, 1, MSV_AWAIT_ALL);
}

static void post_sync(msv_coll *coll) {
    msv_coll_sign(coll, MSV_SYNC, -1);
    (void)msv_handshake_begin(coll->request.call->comm, &coll->handshake, 0);
    msv_coll_post(coll, 0, 0, NULL);
}

const msv_algorithm msv_sync_algorithm = {.post = post_sync};

bool msv_synchronize(msv_call *call) {
    if (call->abandoned)
        return false;
    msv_coll coll;
    msv_coll_init(&coll, call, &msv_sync_algorithm, (msv_coll_args){.operation = MSV_SYNC}, true);
    MSV_COLL_RUN(&coll, post_sync(&coll), (void)0);
    return !call->abandoned;
}

/* ---- As a request ---- */

/* The first wait for a handshake spins as a blocking call does, which sees the others' posts sooner. */
void msv_coll_advance_request(msv_request *request) {
    msv_coll *coll = (msv_coll *)request;
    if (coll->phase == MSV_PHASE_HANDSHAKE && !coll->has_spun)
        (void)msv_coll_spin(coll);
    msv_coll_advance(request->call->comm);
}

/* Whichever collective is awaited, the first in the queue has to end before it. */
void msv_coll_list_edges(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const msv_comm *comm = request->call->comm;
    const msv_coll *first = first_in(comm);
    if (first->phase == MSV_PHASE_HANDSHAKE) {
        msv_handshake_list_edges(comm, &first->handshake, visit, state);
        return;
    }
    for (int local = 0; local < comm->group.size; local++)
        if (local != comm->group.me)
            visit(state, &(msv_edge){MSV_EDGE_DATA, comm, comm->group.locals[local].rank, 0, true, NULL});
    if (comm->spans)
        visit(state, &(msv_edge){MSV_EDGE_DATA, comm, MSV_NOBODY, 0, true, NULL});
}

/* What the arguments of a non-blocking call refer to. */
typedef struct kept_args {
    msv_buffer send, recv;
    union {
        msv_counts_options counts;
        msv_reduce_options options;
    };
} kept_args;

typedef struct started_coll {
    msv_coll coll;
    kept_args kept;
    bool reads_own_vector;
} started_coll;

static void list_buffers(const msv_request *request, msv_pinning *pinning) {
    const msv_coll_args *args = &((const msv_coll *)request)->args;
    const bool is_root = args->root == request->call->comm->rank;
    if (msv_rank_sends(args->operation, is_root) && !((const started_coll *)request)->reads_own_vector)
        msv_pin_buffer(pinning, args->send, MSV_PIN_READ);
    if (args->options)
        msv_pin_buffer(pinning, &args->options->index, MSV_PIN_READ);
    if (!msv_rank_receives(args->operation, is_root))
        return;
    msv_pin_buffer(pinning, args->recv, MSV_PIN_WRITTEN);
    if (args->options)
        msv_pin_buffer(pinning, &args->options->owners, MSV_PIN_WRITTEN);
    if (args->counts) {
        msv_pin_buffer(pinning, &args->counts->recv_counts_out, MSV_PIN_WRITTEN);
        msv_pin_buffer(pinning, &args->counts->recv_displs_out, MSV_PIN_WRITTEN);
    }
}

static msv_status finish(msv_request *request) {
    return msv_coll_status((const msv_coll *)request);
}

const msv_request_kind msv_coll_kind = {msv_coll_advance_request, msv_coll_list_edges, list_buffers, finish,
                                        NULL};

static msv_next_write next_write(const void *owner) {
    const msv_coll *coll = owner;
    if (!coll->request.pending)
        return MSV_WRITE_NEVER;
    return coll->phase <= MSV_PHASE_HANDSHAKE ? MSV_WRITE_ON_EVENT : MSV_WRITE_ANY_TIME;
}

/* Keeps one descriptor in the request; or, without a request, gives the bytes that this would take. */
MSV_INLINE size_t keep(msv_request *request, const msv_buffer *buffer, msv_keeping keeping) {
    if (request)
        msv_request_keep(request, msv_unconst(buffer), keeping);
    return request ? 0 : msv_keep_bytes(buffer, keeping);
}

MSV_INLINE size_t keep_all(msv_request *request, const msv_coll_args *args) {
    const msv_counts_options *counts = args->counts;
    const msv_reduce_options *options = args->options;
    size_t bytes = keep(request, args->recv, MSV_KEEP_DATA);
    if (args->send != args->recv)
        bytes += keep(request, args->send, MSV_KEEP_DATA);
    if (counts)
        bytes += keep(request, &counts->send_counts, MSV_KEEP_TABLE) +
                 keep(request, &counts->send_displs, MSV_KEEP_TABLE) +
                 keep(request, &counts->recv_counts, MSV_KEEP_TABLE) +
                 keep(request, &counts->recv_displs, MSV_KEEP_TABLE) +
                 keep(request, &counts->recv_counts_out, MSV_KEEP_DATA) +
                 keep(request, &counts->recv_displs_out, MSV_KEEP_DATA);
    if (options)
        bytes += keep(request, &options->index, MSV_KEEP_DATA) +
                 keep(request, &options->owners, MSV_KEEP_DATA) +
                 keep(request, &options->recv_counts, MSV_KEEP_TABLE);
    return bytes;
}

static msv_request *start(msv_call *call, const msv_algorithm *algorithm, const msv_coll_args *args) {
    started_coll *started = msv_request_new(call, &msv_coll_kind, sizeof *started, keep_all(NULL, args));
    if (!started) {
        msv_coll failed;
        msv_coll_init(&failed, call, algorithm, *args, true);
        msv_coll_block(&failed);
        return NULL;
    }
    msv_coll *coll = &started->coll;
    kept_args *kept = &started->kept;
    kept->send = *args->send;
    kept->recv = *args->recv;
    if (args->counts)
        kept->counts = *args->counts;
    if (args->options)
        kept->options = *args->options;
    msv_coll_init(coll, coll->request.call, algorithm,
                  (msv_coll_args){args->operation, args->op, args->root,
                                  args->send == args->recv ? &kept->recv : &kept->send, &kept->recv,
                                  args->counts ? &kept->counts : NULL, args->options ? &kept->options : NULL,
                                  args->may_leave},
                  false);
    (void)keep_all(&coll->request, &coll->args);
    const bool is_root = args->root == call->comm->rank;
    started->reads_own_vector = MSV_UNLIKELY(msv_buffer_is_vector(args->recv)) &&
                                msv_rank_receives(args->operation, is_root) &&
                                msv_pin_lies_in(args->send, args->recv);
    if (MSV_UNLIKELY(call->comm->settings.check))
        msv_checksum_buffers(msv_request_active(&coll->request),
                             msv_rank_sends(args->operation, is_root) ? coll->args.send : NULL,
                             msv_rank_receives(args->operation, is_root) ? coll->args.recv : NULL,
                             (msv_writer){next_write, coll});
    msv_coll_launch(coll, &msv_coll_kind);
    msv_active_open(msv_request_active(&coll->request));
    return &coll->request;
}

msv_request *msv_coll_start(msv_comm *comm, const char *name, msv_site site, const msv_algorithm *algorithm,
                            const msv_coll_args *args) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return NULL;
    msv_request *request = start(&call, algorithm, args);
    msv_call_end(&call);
    return request;
}
