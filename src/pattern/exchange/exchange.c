/* The two exchanges in which a rank knows who sends to it, and each buffer has its own type and layout. */
#include "pattern/exchange/peers.h"

#include "ops/call/integers.h"
#include "ops/coll/count_exchange.h"

#include <missive/exchange.h>
#include <stdlib.h>

typedef struct traffic {
    msv_transfer *sends, *receives;
    size_t send_count, receive_count;
    msv_request sending, receiving;
} traffic;

static bool resolve_all(msv_workspace *work, const msv_buffer *send, const msv_buffer *recv, traffic *all) {
    msv_call *call = work->call;
    if ((all->send_count && !send) || (all->receive_count && !recv)) {
        msv_call_fail(call, MSV_ERR_ARGUMENT, "the array of %s is NULL", send ? "destinations" : "sources");
        return false;
    }
    all->sending = all->receiving = (msv_request){&msv_counting_request, call, 0};
    all->sends = msv_workspace_take(work, all->send_count, sizeof(msv_transfer));
    all->receives = msv_workspace_take(work, all->receive_count, sizeof(msv_transfer));
    if (!all->sends || !all->receives)
        return false;
    for (size_t i = 0; i < all->send_count; i++) {
        msv_transfer_init(&all->sends[i], call, &all->sending.pending, MSV_NOBODY, 0);
        if (!msv_source_resolve(call, "a source", &send[i], &all->sends[i].data.region))
            return false;
    }
    for (size_t i = 0; i < all->receive_count; i++) {
        msv_transfer_init(&all->receives[i], call, &all->receiving.pending, MSV_NOBODY, 0);
        if (!msv_target_resolve(call, "a destination", &recv[i], &all->receives[i].data))
            return false;
    }
    return true;
}

/* ---- Overlap ---- */

/* The addresses that a buffer may touch. */
typedef struct range {
    uintptr_t low, high;
    msv_transfer *transfer;
} range;

static range range_of(msv_transfer *transfer) {
    const msv_target *data = &transfer->data;
    const uintptr_t base = (uintptr_t)(data->vector ? data->vector->data : data->region.base);
    if (data->vector)
        return (range){base, base + data->vector->cap * data->unit, transfer};
    if (!data->region.layout)
        return (range){base, base + data->region.bytes, transfer};
    const msv_layout_facts *facts = msv_facts(data->region.layout);
    return (range){base + (uintptr_t)facts->low, base + (uintptr_t)facts->high, transfer};
}

static int compare_ranges(const void *left, const void *right) {
    const range *a = left;
    const range *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

static bool copy_source(msv_workspace *work, msv_region *source) {
    char *copy = msv_workspace_take(work, source->bytes, 1);
    if (copy) {
        msv_region_read(source, 0, copy, source->bytes);
        *source = msv_region_of(copy, source->bytes, source->type);
    }
    return copy;
}

/* Copies each source that a destination may overwrite, and refuses contiguous destinations that overlap. */
static bool separate(msv_workspace *work, traffic *all) {
    range *written = msv_workspace_take(work, all->receive_count, sizeof *written);
    if (!written)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < all->receive_count; i++) {
        const range reach = range_of(&all->receives[i]);
        if (reach.low < reach.high)
            written[count++] = reach;
        /* A vector without storage is known by its own address. */
        const uintptr_t vector = (uintptr_t)all->receives[i].data.vector;
        if (vector && reach.low == reach.high)
            written[count++] = (range){vector, vector + sizeof(msv_any_vec), &all->receives[i]};
    }
    size_t sorted = 1;
    while (sorted < count && written[sorted - 1].low <= written[sorted].low)
        sorted++;
    if (sorted < count)
        qsort(written, count, sizeof *written, compare_ranges);
    const range *solid = NULL;
    uintptr_t solid_end = 0;
    for (size_t i = 0; i < count; i++) {
        if (!written[i].transfer->data.region.layout) {
            if (solid && written[i].low < solid_end)
                return msv_call_fail(work->call, MSV_ERR_OVERLAP, "destinations %td and %td overlap",
                                     solid->transfer - all->receives, written[i].transfer - all->receives);
            solid = &written[i];
            solid_end = solid->high;
        }
        if (i > 0 && written[i].high < written[i - 1].high)
            written[i].high = written[i - 1].high;
    }
    for (size_t i = 0; i < all->send_count; i++) {
        const range read = range_of(&all->sends[i]);
        size_t below = 0;
        for (size_t above = count; below < above;) {
            const size_t middle = below + (above - below) / 2;
            if (written[middle].low < read.high)
                below = middle + 1;
            else
                above = middle;
        }
        if (below && written[below - 1].high > read.low && !copy_source(work, &all->sends[i].data.region))
            return false;
    }
    return true;
}

static void start(msv_transfer *transfer, int peer, int tag, bool sends) {
    transfer->peer = peer;
    transfer->tag = tag;
    if (sends)
        msv_transfer_send(transfer, false);
    else
        msv_transfer_receive(transfer);
}

static msv_status arrivals_of(const traffic *all) {
    msv_status sum = {0};
    for (size_t i = 0; i < all->receive_count; i++) {
        const msv_status one = msv_transfer_status(&all->receives[i]);
        sum.count += one.count;
        sum.bytes += one.bytes;
    }
    return sum;
}

/* ---- A buffer for each rank ---- */

static void take_carried(msv_call *call, msv_transfer *receive, int source, const msv_share *share) {
    msv_target *target = &receive->data;
    const msv_type type = target->region.type;
    if (!msv_codes_match(share->type, msv_type_encode(type)) || share->bytes % type.size)
        msv_call_fail(call, MSV_ERR_TYPE, "rank %d sends %s, but its destination takes %s", source,
                      msv_amount_name(share->bytes, msv_type_decode(share->type)).text,
                      msv_type_name(type).text);
    else if (msv_target_fit(call, target, share->bytes))
        msv_region_write(&target->region, 0, share->carried, share->bytes);
    receive->total = share->bytes;
}

static void expect(msv_call *call, msv_transfer *receive, int source, const msv_share *share) {
    msv_target *target = &receive->data;
    if (!target->vector && target->region.bytes != share->bytes)
        msv_call_fail(call, MSV_ERR_COUNT, "rank %d sends %s, but %s are expected from it", source,
                      msv_amount_name(share->bytes, target->region.type).text,
                      msv_amount_name(target->region.bytes, target->region.type).text);
    if (call->error)
        *target = (msv_target){.region = msv_no_region()};
    if (share->carried && share->bytes && !call->error)
        take_carried(call, receive, source, share);
    else
        start(receive, share->bytes && !share->carried ? source : MSV_NOBODY, MSV_TAG_EXCHANGE, false);
}

static msv_status exchange_with_all(msv_workspace *work, const msv_buffer *send, const msv_buffer *recv) {
    msv_call *call = work->call;
    const size_t ranks = (size_t)call->comm->size;
    traffic all = {.send_count = ranks, .receive_count = ranks};
    const bool ready = resolve_all(work, send, recv, &all) && separate(work, &all);
    msv_region *parts = msv_workspace_take(work, ranks, sizeof *parts);
    msv_load load = {{msv_workspace_take(work, ranks, sizeof(msv_share)), 0}, msv_no_region(), parts};
    for (size_t i = 0; ready && parts && load.shares.list && i < ranks; i++) {
        parts[load.shares.count] = all.sends[i].data.region;
        msv_shares_add(&load.shares, (int)i, all.sends[i].data.region.bytes);
    }
    msv_shares arrived;
    (void)msv_count_exchange(work, &load, MSV_BYTE_TYPE, true, &arrived);
    if (!ready || call->error)
        return (msv_status){0};

    for (size_t i = 0, next = 0; i < ranks; i++) {
        const bool has_sent = next < arrived.count && arrived.list[next].rank == (int)i;
        expect(call, &all.receives[i], (int)i, has_sent ? &arrived.list[next++] : &(const msv_share){0});
    }
    /* The higher ranks come first, so that no rank is sent to by all at once. */
    for (int higher = 1; higher >= 0; higher--)
        for (size_t i = 0; i < load.shares.count; i++) {
            const msv_share *share = &load.shares.list[i];
            if (!share->carried && (share->rank > call->comm->rank) == higher)
                start(&all.sends[share->rank], share->rank, MSV_TAG_EXCHANGE, true);
        }
    msv_await(call, &all.receiving);
    msv_await(call, &all.sending);
    return arrivals_of(&all);
}

msv_status msv_exchange_at(msv_comm *comm, const msv_buffer *send, const msv_buffer *recv,
                           const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_exchange", MSV_SITE(options, site)))
        return msv_call_refused();
    msv_call_mix_text(&call, "exchange");
    msv_workspace work;
    msv_workspace_open(&work, &call);
    const msv_status status = exchange_with_all(&work, send, recv);
    msv_workspace_close(&work);
    return msv_call_leave(&call, status);
}

/* ---- Neighbours ----
 * A rank whose call fails sends empty messages. So each empty message is followed by a verdict, which is a
 * byte if it stands for a failure and is itself empty otherwise. */

static bool failure_follows(msv_call *call, int peer) {
    char failed = 0;
    return msv_receive_now(call, peer, MSV_TAG_VERDICT, msv_region_of(&failed, 1, MSV_BYTE_TYPE));
}

static int other_rank(msv_call *call, const msv_region *integers, size_t index) {
    int64_t rank = 0;
    const bool legible = msv_integer_read(call, "", integers, index, &rank);
    return legible && rank >= 0 && rank < call->comm->size && rank != call->comm->rank ? (int)rank
                                                                                       : MSV_NOBODY;
}

/* Keeps in step with each neighbour that can be made out, with no memory and without disturbing the error. */
MSV_COLD static void withdraw(msv_call *call, const msv_buffer *to, const msv_buffer *from) {
    msv_region lists[2];
    size_t counts[2];
    for (size_t i = 0; i < 2; i++) {
        const msv_buffer *list = i ? from : to;
        const bool legible = msv_buffer_given(list) && msv_integers_resolve(call, "", list, &lists[i]);
        counts[i] = legible ? msv_elements_in(lists[i].bytes, lists[i].type) : 0;
    }
    const char failed = 1;
    for (size_t i = 0; i < counts[0]; i++)
        msv_send_now(call, other_rank(call, &lists[0], i), MSV_TAG_NEIGHBOUR, msv_no_region());
    for (size_t i = 0; i < counts[0]; i++)
        msv_send_now(call, other_rank(call, &lists[0], i), MSV_TAG_VERDICT,
                     msv_region_of(&failed, 1, MSV_BYTE_TYPE));
    for (size_t i = 0; i < counts[1]; i++) {
        const int peer = other_rank(call, &lists[1], i);
        if (!msv_receive_now(call, peer, MSV_TAG_NEIGHBOUR, msv_no_region()))
            failure_follows(call, peer);
    }
}

static void exchange_with_some(msv_call *call, traffic *all, msv_transfer *verdicts, msv_peers to,
                               msv_peers from) {
    for (size_t i = 0; i < from.count; i++)
        start(&all->receives[i], from.ranks[i], MSV_TAG_NEIGHBOUR, false);
    for (size_t i = 0; i < to.count; i++) {
        const bool is_empty = all->sends[i].data.region.bytes == 0;
        if (is_empty) /* untyped, so that no receive refuses it */
            all->sends[i].data.region = msv_no_region();
        start(&all->sends[i], to.ranks[i], MSV_TAG_NEIGHBOUR, true);
        if (!is_empty || to.ranks[i] == call->comm->rank)
            continue;
        msv_transfer_init(&verdicts[i], call, &all->sending.pending, to.ranks[i], MSV_TAG_VERDICT);
        verdicts[i].data.region = msv_no_region();
        msv_transfer_send(&verdicts[i], false);
    }
    msv_await(call, &all->receiving);
    for (size_t i = 0; i < from.count; i++) {
        const int peer = all->receives[i].peer;
        if (!all->receives[i].failed && all->receives[i].total == 0 && peer != call->comm->rank &&
            failure_follows(call, peer))
            msv_peer_failed(call, peer);
    }
    msv_await(call, &all->sending);
}

static void hand_back_counts(msv_call *call, const msv_buffer *counts, const traffic *all) {
    msv_region integers;
    bool fits = msv_integers_target(call, ".counts", counts, all->receive_count, &integers);
    for (size_t i = 0; fits && i < all->receive_count; i++)
        fits = msv_integer_write(call, ".counts", &integers, i,
                                 (int64_t)msv_transfer_status(&all->receives[i]).count);
}

msv_status msv_exchange_neighbours_at(msv_comm *comm, msv_buffer neighbours, const msv_buffer *send,
                                      const msv_buffer *recv, const msv_neighbour_options *options,
                                      msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_exchange_neighbours", MSV_SITE(options, site)))
        return msv_call_refused();
    msv_workspace work;
    msv_workspace_open(&work, &call);
    const msv_buffer *sources = options && msv_buffer_given(&options->from) ? &options->from : &neighbours;
    msv_peers to = {0};
    msv_peers from = {0};
    const bool listed = msv_peers_read(&work, "the neighbours", &neighbours, &to) &&
                        msv_peers_read(&work, ".from", sources, &from);
    traffic all = {.send_count = to.count, .receive_count = from.count};
    msv_transfer *verdicts = listed ? msv_workspace_take(&work, to.count, sizeof *verdicts) : NULL;
    msv_status status = {0};
    for (size_t i = 0; options && recv && i < from.count; i++)
        msv_check_apart(&call, ".counts", &options->counts, "a destination", &recv[i]);
    if (verdicts && !call.error && resolve_all(&work, send, recv, &all) && separate(&work, &all)) {
        exchange_with_some(&call, &all, verdicts, to, from);
        status = arrivals_of(&all);
        if (!call.error && options && msv_buffer_given(&options->counts))
            hand_back_counts(&call, &options->counts, &all);
    } else {
        withdraw(&call, &neighbours, sources);
    }
    msv_workspace_close(&work);
    return msv_call_leave(&call, status);
}
