/* A sparse exchange learns who sends how much, makes room, and then moves what the count exchange did not
 * carry. */
#include "pattern/exchange/sparse.h"

#include "ops/call/integers.h"
#include "ops/coll/engine.h"

typedef struct exchange {
    msv_workspace *work;
    const msv_load *load;
    const msv_staying *staying; /* or NULL */
    msv_target target;
    msv_shares arrived;
    size_t bytes;
} exchange;

static bool write_output(const exchange *x, const char *what, const msv_buffer *buffer, bool counts) {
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

static void add_staying(exchange *x) {
    const msv_shares others = x->arrived;
    msv_shares all = {msv_workspace_take(x->work, others.count + 1, sizeof(msv_share)), 0};
    if (!all.list)
        return;
    const int me = x->work->call->comm->rank;
    size_t next = 0;
    while (next < others.count && others.list[next].rank < me)
        all.list[all.count++] = others.list[next++];
    msv_shares_add(&all, me, msv_staying_bytes(x->staying));
    while (next < others.count)
        all.list[all.count++] = others.list[next++];
    x->arrived = all;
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
    return !options || (write_output(x, ".sources", &options->sources, false) &&
                        write_output(x, ".counts", &options->counts, true));
}

/* Reserves room in the target without changing its content. */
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
 * takes a second handshake, which overwrites the data that the first carried, so that data is copied first.
 */
MSV_COLD static bool confirm(exchange *x) {
    msv_call *call = x->work->call;
    if (!call->error)
        reserve(x);
    for (msv_share *share = x->arrived.list; !call->error && share < x->arrived.list + x->arrived.count;
         share++) {
        char *kept = share->carried ? msv_workspace_take(x->work, share->bytes, 1) : NULL;
        if (kept)
            share->carried = memcpy(kept, share->carried, share->bytes);
    }
    return msv_synchronize(call);
}

/* The higher ranks come first, so that no rank is sent to by all at once. Returns this rank's own share. */
MSV_INLINE msv_region start_sends(const exchange *x, msv_transfer *sends, msv_request *all) {
    const int me = all->call->comm->rank;
    const msv_shares shares = x->load->shares;
    msv_region own = msv_no_region();
    for (int higher = 1; higher >= 0; higher--) {
        for (size_t i = 0, offset = 0; i < shares.count; offset += shares.list[i++].bytes) {
            if (shares.list[i].rank == me)
                own = msv_load_share(x->load, i, offset);
            if (shares.list[i].carried || shares.list[i].rank == me || (shares.list[i].rank > me) != higher)
                continue;
            msv_transfer_init(sends, all->call, &all->pending, shares.list[i].rank, MSV_TAG_EXCHANGE);
            sends->data.region = msv_load_share(x->load, i, offset);
            msv_transfer_send(sends++, false);
        }
    }
    return own;
}

static void close_up(const exchange *x) {
    size_t offset = 0;
    for (const msv_share *share = x->arrived.list; share->rank != x->work->call->comm->rank; share++)
        offset += share->bytes;
    msv_staying_close_up(x->staying, x->target.region.base, offset);
}

MSV_INLINE void move(const exchange *x, msv_transfer *transfers) {
    if (x->staying)
        close_up(x);
    msv_call *call = x->work->call;
    const msv_region *to = &x->target.region;
    msv_request all = {&msv_counting_request, call, 0};
    size_t own_offset = 0;
    for (size_t i = 0, offset = 0; i < x->arrived.count; offset += x->arrived.list[i++].bytes) {
        const msv_share *share = &x->arrived.list[i];
        if (share->rank == call->comm->rank) {
            own_offset = offset;
        } else if (share->carried) {
            msv_region_write(to, offset, share->carried, share->bytes);
        } else {
            msv_transfer_init(transfers, call, &all.pending, share->rank, MSV_TAG_EXCHANGE);
            msv_transfer_slice(transfers, to, offset, share->bytes);
            msv_transfer_receive(transfers++);
        }
    }
    const msv_region own = start_sends(x, transfers, &all);
    msv_region_copy(to, own_offset, &own, 0, own.bytes);
    msv_await(call, &all);
}

MSV_INLINE size_t uncarried(msv_shares shares) {
    size_t count = 0;
    for (size_t i = 0; i < shares.count; i++)
        count += !shares.list[i].carried;
    return count;
}

MSV_INLINE void run(exchange *x, const msv_sparse_options *options) {
    msv_workspace *work = x->work;
    msv_call *call = work->call;
    const msv_comm *comm = call->comm;
    const msv_type sent = x->load->data.type;
    const bool is_dense =
        !comm->direct && (!comm->spans || (uint32_t)comm->size <= comm->settings.dense_ranks);
    const bool some_return = msv_count_exchange(
        work, x->load, sent.kind == MSV_KIND_BYTES ? x->target.region.type : sent, is_dense, &x->arrived);
    if (MSV_UNLIKELY(call->abandoned))
        return;
    if (x->staying && !call->error)
        add_staying(x);
    msv_transfer *transfers =
        msv_workspace_take(work, uncarried(x->load->shares) + uncarried(x->arrived), sizeof *transfers);
    if (!call->error)
        check_arrivals(x, options);
    if ((MSV_LIKELY(!some_return) || confirm(x)) && transfers && msv_target_fit(call, &x->target, x->bytes))
        move(x, transfers);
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

static msv_status step(msv_workspace *work, const msv_load *load, const msv_staying *staying,
                       const msv_buffer *recv, msv_shares *arrived, const msv_sparse_options *options) {
    msv_call *call = work->call;
    exchange x;
    x.work = work;
    x.load = load;
    x.staying = staying;
    x.target.region = msv_no_region();
    x.arrived = (msv_shares){0};
    x.bytes = 0;
    if (!call->error && msv_target_resolve(call, "the destination", recv, &x.target))
        msv_check_types(call, load->data.type, x.target.region.type);
    x.target.keeps = staying;
    if (options && !call->error)
        check_outputs(call, load, recv, options);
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

msv_status msv_sparse_step(msv_workspace *work, const msv_load *load, msv_buffer recv, msv_shares *arrived,
                           const msv_sparse_options *options) {
    return step(work, load, NULL, &recv, arrived, options);
}

msv_status msv_sparse_step_in_place(msv_workspace *work, const msv_load *load, const msv_staying *staying,
                                    msv_buffer recv, const msv_sparse_options *options) {
    return step(work, load, msv_staying_bytes(staying) ? staying : NULL, &recv, NULL, options);
}
