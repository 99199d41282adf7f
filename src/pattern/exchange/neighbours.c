/* The exchange with listed neighbours, which has no collective step. */
#include "ops/call/integers.h"
#include "pattern/exchange/traffic.h"

#include <missive/exchange.h>

static int other_rank(msv_call *call, const msv_region *integers, size_t index) {
    int64_t rank = 0;
    const bool valid = msv_integer_read(call, "", integers, index, &rank);
    return valid && rank >= 0 && rank < call->comm->size && rank != call->comm->rank ? (int)rank : MSV_NOBODY;
}

static void start_discarding(msv_transfer *receive, msv_request *request, int peer) {
    msv_transfer_init(receive, request->call, &request->pending, peer, MSV_TAG_NEIGHBOUR);
    receive->data.region = msv_no_region();
    msv_transfer_receive(receive);
}

static void start_failing(msv_transfer *send, msv_request *request, int peer) {
    msv_transfer_init(send, request->call, &request->pending, peer, MSV_TAG_NEIGHBOUR);
    msv_transfer_send_failure(send);
}

/* After a failure, sends and discards the messages that each valid neighbour expects, so that none hangs. It
 * keeps the first error. All start at once, since a neighbour that has failed too buffers only so many
 * messages; without memory for that, they go one by one. */
MSV_COLD static void drain(msv_call *call, const msv_buffer *to, const msv_buffer *from) {
    msv_region lists[2];
    size_t counts[2];
    msv_list_resolve(call, "", to, &lists[0], &counts[0]);
    msv_list_resolve(call, "", from, &lists[1], &counts[1]);
    msv_request request = {&msv_counting_request, call, 0};
    msv_transfer *all = msv_allocate(counts[0] + counts[1], sizeof *all);
    msv_transfer single;
    for (size_t i = 0; all && i < counts[1]; i++)
        start_discarding(&all[counts[0] + i], &request, other_rank(call, &lists[1], i));
    for (size_t i = 0; i < counts[0]; i++) {
        start_failing(all ? &all[i] : &single, &request, other_rank(call, &lists[0], i));
        if (!all)
            msv_await(call, &request);
    }
    for (size_t i = 0; !all && i < counts[1]; i++) {
        start_discarding(&single, &request, other_rank(call, &lists[1], i));
        msv_await(call, &request);
    }
    msv_await(call, &request);
    msv_free(all);
}

static void exchange_with_some(msv_call *call, msv_traffic *all, msv_peers to, msv_peers from) {
    for (size_t i = 0; i < from.count; i++)
        msv_message_start(&all->receives[i], from.ranks[i], MSV_TAG_NEIGHBOUR, false);
    for (size_t i = 0; i < to.count; i++) {
        if (all->sends[i].data.region.bytes == 0) /* untyped, so that no receive refuses it */
            all->sends[i].data.region = msv_no_region();
        msv_message_start(&all->sends[i], to.ranks[i], MSV_TAG_NEIGHBOUR, true);
    }
    msv_await(call, &all->receiving);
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
    msv_status status = {0};
    for (size_t i = 0; options && recv && i < from.count; i++)
        msv_check_apart(&call, ".counts", &options->counts, "a destination", &recv[i]);
    if (listed && !call.error && msv_traffic_prepare(&work, send, recv, &all)) {
        exchange_with_some(&call, &all, to, from);
        status = msv_traffic_status(&all);
        if (!call.error && options && msv_buffer_given(&options->counts))
            write_counts(&call, &options->counts, &all);
    } else {
        drain(&call, &neighbours, sources);
    }
    msv_workspace_close(&work);
    return msv_call_leave(&call, status);
}
