/* A sparse exchange first learns who sends how much, then makes room, and then moves the data. Among few
 * ranks or on one node, the handshake carries each rank's list of shares, and small data with it. Lists
 * too long for that become an all-to-all. Many ranks across nodes use consensus. */
#include "pattern/sparse.h"

#include "ops/call/integers.h"
#include "ops/coll/engine.h"
#include "ops/coll/steps.h"

/* A share as the handshake carries it. The list leaves out the rank's own, and the data follows it. It is
 * never empty, since the handshake does not record an empty part. */
typedef struct notice {
    int rank;
    uint32_t count; /* of the list */
    size_t end;     /* of the share, within the data */
} notice;

typedef struct exchange {
    msv_coll handshake;
    msv_workspace *work;
    const msv_load *load;
    bool is_dense;
    msv_region own; /* this rank's share for itself */
    msv_target target;
    msv_shares arrived;
    const char **carried; /* where each arrival lies, if the handshake has brought it */
    size_t bytes;
} exchange;

/* `offset` counts the bytes of the shares before it. */
MSV_INLINE msv_region share_of(const msv_load *load, size_t index, size_t offset) {
    if (load->parts)
        return load->parts[index];
    msv_region part = load->data;
    part.base += offset;
    part.bytes = load->shares.list[index].bytes;
    return part;
}

MSV_INLINE void write_notices(const exchange *x, notice *notices, size_t count, bool with_data) {
    const msv_shares shares = x->load->shares;
    char *data = (char *)(notices + count);
    *notices = (notice){MSV_NOBODY, 1, 0};
    for (size_t i = 0, offset = 0, end = 0; i < shares.count; offset += shares.list[i++].bytes) {
        if (shares.list[i].rank == x->work->call->comm->rank)
            continue;
        const msv_region part = share_of(x->load, i, offset);
        if (with_data)
            msv_region_read(&part, 0, data + end, part.bytes);
        end += part.bytes;
        *notices++ = (notice){shares.list[i].rank, (uint32_t)count, end};
    }
}

MSV_INLINE void open_exchange(exchange *x) {
    const msv_call *call = x->work->call;
    msv_comm *comm = call->comm;
    const msv_load *load = x->load;
    const msv_type type = load->data.type.kind == MSV_KIND_BYTES ? x->target.region.type : load->data.type;
    msv_coll_sign(&x->handshake, MSV_ALLTOALLV, -1);
    x->handshake.type = type;
    x->handshake.signature.type = msv_type_encode(type);
    x->handshake.phase = MSV_PHASE_HANDSHAKE;

    size_t total = 0;
    x->own.bytes = 0;
    for (size_t i = 0; !call->error && i < load->shares.count; total += load->shares.list[i++].bytes)
        if (load->shares.list[i].rank == comm->rank)
            x->own = share_of(load, i, total);
    const size_t count = msv_max_size(load->shares.count - (x->own.bytes > 0), 1);
    const size_t listed = count * sizeof(notice);
    const size_t whole = listed + total - x->own.bytes;
    const bool lists = x->is_dense && !call->error && listed <= comm->carried_from_all;
    const bool carries = lists && whole <= comm->carried_from_all;
    const size_t length = carries ? whole : lists ? listed : 0;
    void *payload = msv_handshake_begin(comm, &x->handshake.handshake, length);
    if (lists)
        write_notices(x, payload, count, carries);
    msv_coll_post(&x->handshake, (lists ? 0U : MSV_RECORD_NO_COUNTS) | (carries ? 0U : MSV_RECORD_NO_DATA),
                  length, NULL);
}

static bool step(msv_coll *handshake) {
    if (handshake->phase == MSV_PHASE_QUEUED)
        open_exchange(MSV_CONTAINER(handshake, exchange, handshake));
    return msv_coll_poll(handshake) != MSV_PENDING;
}

/* The size of a rank's share for this one. If the data was carried, `*data` is where. */
MSV_INLINE size_t read_notice(const msv_comm *comm, int sender, const char **data) {
    const notice *first = (const notice *)(const void *)msv_handshake_part(comm, sender).data;
    const notice *found = first;
    for (size_t left = first->count; left > 1; left -= left / 2)
        found += found[left / 2].rank <= comm->rank ? left / 2 : 0;
    const size_t start = found == first ? 0 : found[-1].end;
    if (data)
        *data = (const char *)(first + first->count) + start;
    return found->rank == comm->rank ? found->end - start : 0;
}

MSV_INLINE void read_notices(exchange *x) {
    const msv_comm *comm = x->work->call->comm;
    for (int rank = 0; rank < comm->size; rank++) {
        const size_t bytes = rank == comm->rank
                                 ? x->own.bytes
                                 : read_notice(comm, rank, x->carried ? &x->carried[x->arrived.count] : NULL);
        if (bytes)
            x->arrived.list[x->arrived.count++] = (msv_share){rank, bytes};
    }
}

static void count_by_alltoall(exchange *x, size_t *table) {
    msv_call *call = x->work->call;
    const size_t ranks = (size_t)call->comm->size;
    memset(table, 0, ranks * sizeof *table);
    for (size_t i = 0; i < x->load->shares.count; i++)
        table[x->load->shares.list[i].rank] = x->load->shares.list[i].bytes;
    msv_move_run(call, MSV_ALLTOALL, msv_span(table, ranks), msv_span(table + ranks, ranks), NULL);
    for (size_t rank = 0; !call->error && rank < ranks; rank++)
        msv_shares_add(&x->arrived, (int)rank, table[ranks + rank]);
}

static bool hand_back(const exchange *x, const char *what, const msv_buffer *buffer, bool counts) {
    msv_call *call = x->work->call;
    msv_region integers;
    if (!msv_buffer_given(buffer))
        return true;
    const bool are_ints = msv_buffer_is_plain(buffer) && !buffer->read_only &&
                          buffer->kind == MSV_KIND_SIGNED && buffer->size == sizeof(int) &&
                          buffer->count >= x->arrived.count && x->bytes <= INT_MAX;
    if (!are_ints && !msv_integers_target(call, what, buffer, x->arrived.count, &integers))
        return false;
    for (size_t i = 0; i < x->arrived.count; i++) {
        const msv_share share = x->arrived.list[i];
        const int64_t value =
            counts ? (int64_t)msv_elements_in(share.bytes, x->target.region.type) : share.rank;
        if (are_ints)
            ((int *)buffer->data)[i] = (int)value;
        else if (!msv_integer_write(call, what, &integers, i, value))
            return false;
    }
    return true;
}

MSV_INLINE bool check_arrivals(exchange *x, const msv_sparse_options *options) {
    const msv_type type = x->target.region.type;
    for (size_t i = 0; i < x->arrived.count; i++) {
        const msv_share share = x->arrived.list[i];
        if (MSV_UNLIKELY(msv_elements_in(share.bytes, type) * type.size != share.bytes))
            return msv_call_fail(x->work->call, MSV_ERR_TYPE,
                                 "the %zu bytes from rank %d are no whole number of %s elements", share.bytes,
                                 share.rank, msv_type_name(type).text);
        x->bytes += share.bytes;
    }
    return !options || (hand_back(x, ".sources", &options->sources, false) &&
                        hand_back(x, ".counts", &options->counts, true));
}

/* Makes sure that the target can be fitted, and leaves its content as it is. */
static void reserve(exchange *x) {
    msv_target *target = &x->target;
    if (!target->vector || x->bytes % target->unit)
        msv_target_fit(x->work->call, target, x->bytes);
    else
        (target->appends ? msv_vector_reserve : msv_vector_reuse)(
            x->work->call, target->vector, target->unit, target->vector->len,
            (target->appends ? target->vector->len : 0) + x->bytes / target->unit);
}

/* When errors are returned, no rank overwrites what it sends until all have room for what they get. That
 * takes another handshake, which ends the life of what the first has carried. */
MSV_COLD static bool confirm(exchange *x) {
    msv_call *call = x->work->call;
    if (!call->error)
        reserve(x);
    char *kept = x->carried && !call->error ? msv_workspace_take(x->work, x->bytes - x->own.bytes, 1) : NULL;
    for (size_t i = 0; kept && i < x->arrived.count; i++) {
        if (x->arrived.list[i].rank != call->comm->rank) {
            x->carried[i] = memcpy(kept, x->carried[i], x->arrived.list[i].bytes);
            kept += x->arrived.list[i].bytes;
        }
    }
    return msv_synchronize(call);
}

MSV_INLINE void copy_what_is_here(const exchange *x) {
    for (size_t i = 0, offset = 0; i < x->arrived.count; offset += x->arrived.list[i++].bytes) {
        if (x->arrived.list[i].rank == x->work->call->comm->rank)
            msv_region_copy(&x->target.region, offset, &x->own, 0, x->own.bytes);
        else if (x->carried)
            msv_region_write(&x->target.region, offset, x->carried[i], x->arrived.list[i].bytes);
    }
}

static void move_by_messages(const exchange *x, msv_transfer *sends, msv_transfer *receives) {
    msv_call *call = x->work->call;
    const int me = call->comm->rank;
    const msv_region *to = &x->target.region;
    msv_request all = {&msv_counting_request, call, 0};
    for (size_t i = 0, offset = 0; i < x->arrived.count; offset += x->arrived.list[i++].bytes) {
        const msv_share share = x->arrived.list[i];
        if (share.rank == me)
            continue;
        msv_transfer_init(&receives[i], call, &all.pending, share.rank, MSV_TAG_EXCHANGE);
        msv_transfer_slice(&receives[i], to, offset, share.bytes);
        msv_transfer_receive(&receives[i]);
    }
    /* The higher ranks come first, so that no rank is sent to by all at once. */
    const msv_shares shares = x->load->shares;
    for (int higher = 1; higher >= 0; higher--) {
        for (size_t i = 0, offset = 0; i < shares.count; offset += shares.list[i++].bytes) {
            if (shares.list[i].rank == me || (shares.list[i].rank > me) != higher)
                continue;
            msv_transfer_init(&sends[i], call, &all.pending, shares.list[i].rank, MSV_TAG_EXCHANGE);
            sends[i].data.region = share_of(x->load, i, offset);
            msv_transfer_send(&sends[i], false);
        }
    }
    copy_what_is_here(x);
    msv_await(call, &all);
}

MSV_INLINE void run(exchange *x, const msv_sparse_options *options) {
    msv_workspace *work = x->work;
    msv_call *call = work->call;
    const size_t ranks = x->is_dense ? (size_t)call->comm->size : 0;
    /* What is needed to learn the shares is taken before the handshake, which tells of a failure. */
    x->arrived.list = msv_workspace_take(work, ranks, sizeof(msv_share));
    void *table = msv_workspace_take(work, ranks, 2 * sizeof(size_t));
    msv_transfer *sends = msv_workspace_take(work, x->load->shares.count, sizeof *sends);

    msv_coll_init(&x->handshake, step, true);
    const bool is_next = msv_coll_is_next(&x->handshake, call);
    if (is_next)
        open_exchange(x);
    if (!is_next || !msv_coll_carried_soon(&x->handshake))
        msv_coll_block(&x->handshake);
    if (MSV_UNLIKELY(call->error || !x->arrived.list || !table || !sends))
        return;

    const unsigned flags = x->handshake.handshake.flags;
    x->carried = flags & MSV_RECORD_NO_DATA ? NULL : table;
    if (MSV_LIKELY(!(flags & MSV_RECORD_NO_COUNTS)))
        read_notices(x);
    else if (x->is_dense)
        count_by_alltoall(x, table);
    else
        msv_shares_by_consensus(work, x->load->shares, sends, &x->arrived);

    msv_transfer *receives = x->carried ? NULL : msv_workspace_take(work, x->arrived.count, sizeof *receives);
    if (!call->error)
        check_arrivals(x, options);
    if ((MSV_UNLIKELY(flags & MSV_RECORD_RETURNS) && !confirm(x)) ||
        !msv_target_fit(call, &x->target, x->bytes))
        return;
    if (receives)
        move_by_messages(x, sends, receives);
    else
        copy_what_is_here(x);
}

static bool check_outputs(msv_call *call, const msv_load *load, const msv_buffer *recv,
                          const msv_sparse_options *options) {
    const msv_buffer *const outputs[] = {&options->sources, &options->counts};
    const char *const names[] = {".sources", ".counts"};
    for (size_t i = 0; i < MSV_LENGTH(outputs); i++) {
        if (!msv_check_apart(call, names[i], outputs[i], "the destination", recv))
            return false;
        for (size_t k = 0; load->parts && msv_buffer_is_vector(outputs[i]) && k < load->shares.count; k++) {
            const msv_buffer part = msv_bytes(load->parts[k].base, 1);
            if (!msv_check_apart(call, names[i], outputs[i], "a source", &part))
                return false;
        }
    }
    return msv_check_apart(call, names[0], outputs[0], names[1], outputs[1]);
}

msv_status msv_sparse_step(msv_workspace *work, const msv_load *load, msv_buffer recv, msv_shares *arrived,
                           const msv_sparse_options *options) {
    msv_call *call = work->call;
    const msv_comm *comm = call->comm;
    exchange x;
    x.work = work;
    x.load = load;
    x.is_dense = !comm->direct && (!comm->spans || (uint32_t)comm->size <= comm->settings.dense_ranks);
    x.target.region = msv_no_region();
    x.arrived = (msv_shares){0};
    x.bytes = 0;
    if (!call->error && msv_target_resolve(call, "the destination", &recv, &x.target))
        msv_check_types(call, load->data.type, x.target.region.type);
    if (options && !call->error)
        check_outputs(call, load, &recv, options);
    const msv_mark sources = options ? msv_mark_of(&options->sources) : (msv_mark){0};
    const msv_mark counts = options ? msv_mark_of(&options->counts) : (msv_mark){0};
    if (!call->abandoned)
        run(&x, options);
    if (MSV_UNLIKELY(call->error)) {
        x.bytes = x.arrived.count = 0;
        msv_mark_restore(sources);
        msv_mark_restore(counts);
    }
    if (arrived)
        *arrived = x.arrived;
    if (options && options->senders)
        *options->senders = x.arrived.count;
    return call->error ? (msv_status){0} : msv_status_of(x.bytes, x.target.region.type);
}
