/* The exchange with a buffer for each rank, as in MPI_Alltoallw. */
#include "ops/coll/count_exchange.h"
#include "pattern/exchange/traffic.h"

#include <missive/exchange.h>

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
        msv_message_start(receive, share->bytes && !share->carried ? source : MSV_NOBODY, MSV_TAG_EXCHANGE,
                          false);
}

static msv_status exchange_with_all(msv_workspace *work, const msv_buffer *send, const msv_buffer *recv) {
    msv_call *call = work->call;
    const size_t ranks = (size_t)call->comm->size;
    msv_traffic all = {.send_count = ranks, .receive_count = ranks};
    const bool ready = msv_traffic_prepare(work, send, recv, &all);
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
                msv_message_start(&all.sends[share->rank], share->rank, MSV_TAG_EXCHANGE, true);
        }
    msv_await(call, &all.receiving);
    msv_await(call, &all.sending);
    return msv_traffic_status(&all);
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
