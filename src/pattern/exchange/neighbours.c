/* The exchange with listed neighbours, which has no collective step. A rank whose call fails sends empty
 * messages. To tell those from empty data, a status message follows each: one byte for a failure, else empty.
 */
#include "ops/call/integers.h"
#include "pattern/exchange/traffic.h"

#include <missive/exchange.h>

static bool failure_follows(msv_call *call, int peer) {
    char failed = 0;
    return msv_receive_now(call, peer, MSV_TAG_VERDICT, msv_region_of(&failed, 1, MSV_BYTE_TYPE));
}

static int other_rank(msv_call *call, const msv_region *integers, size_t index) {
    int64_t rank = 0;
    const bool valid = msv_integer_read(call, "", integers, index, &rank);
    return valid && rank >= 0 && rank < call->comm->size && rank != call->comm->rank ? (int)rank : MSV_NOBODY;
}

/* After a failure, sends and discards the messages that each valid neighbour expects, so that none hangs. It
 * allocates nothing, and keeps the first error. */
MSV_COLD static void drain(msv_call *call, const msv_buffer *to, const msv_buffer *from) {
    msv_region lists[2];
    size_t counts[2];
    msv_list_resolve(call, "", to, &lists[0], &counts[0]);
    msv_list_resolve(call, "", from, &lists[1], &counts[1]);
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

static void exchange_with_some(msv_call *call, msv_traffic *all, msv_transfer *statuses, msv_peers to,
                               msv_peers from) {
    for (size_t i = 0; i < from.count; i++)
        msv_message_start(&all->receives[i], from.ranks[i], MSV_TAG_NEIGHBOUR, false);
    for (size_t i = 0; i < to.count; i++) {
        const bool is_empty = all->sends[i].data.region.bytes == 0;
        if (is_empty) /* untyped, so that no receive refuses it */
            all->sends[i].data.region = msv_no_region();
        msv_message_start(&all->sends[i], to.ranks[i], MSV_TAG_NEIGHBOUR, true);
        if (!is_empty || to.ranks[i] == call->comm->rank)
            continue;
        msv_transfer_init(&statuses[i], call, &all->sending.pending, to.ranks[i], MSV_TAG_VERDICT);
        statuses[i].data.region = msv_no_region();
        msv_transfer_send(&statuses[i], false);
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

static void write_counts(msv_call *call, const msv_buffer *counts, const msv_traffic *all) {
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
    msv_traffic all = {.send_count = to.count, .receive_count = from.count};
    msv_transfer *statuses = listed ? msv_workspace_take(&work, to.count, sizeof *statuses) : NULL;
    msv_status status = {0};
    for (size_t i = 0; options && recv && i < from.count; i++)
        msv_check_apart(&call, ".counts", &options->counts, "a destination", &recv[i]);
    if (statuses && !call.error && msv_traffic_prepare(&work, send, recv, &all)) {
        exchange_with_some(&call, &all, statuses, to, from);
        status = msv_traffic_status(&all);
        if (!call.error && options && msv_buffer_given(&options->counts))
            write_counts(&call, &options->counts, &all);
    } else {
        drain(&call, &neighbours, sources);
    }
    msv_workspace_close(&work);
    return msv_call_leave(&call, status);
}
