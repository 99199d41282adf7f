/* The two calls in which a rank learns who sends to it. */
#include "pattern/exchange/sparse.h"

enum { SPARSE_CALL = 0x5ba25e, ROUTE_CALL }; /* fingerprints */

/* Joins the parts that `order` names into one region that does not overlap the target. A single part that
 * does not overlap it is not copied. */
static bool join(msv_workspace *work, const msv_region *parts, const msv_ranked *order, size_t count,
                 const msv_target *target, msv_region *joined) {
    *joined = parts[order->index];
    if (count == 1 && !msv_target_overlaps(target, joined))
        return true;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = msv_min_size(bytes + parts[order[i].index].bytes, PTRDIFF_MAX);
    *joined = msv_region_of(msv_workspace_take(work, bytes, 1), bytes, joined->type);
    for (size_t i = 0, offset = 0; joined->base && i < count; offset += parts[order[i++].index].bytes)
        msv_region_read(&parts[order[i].index], 0, joined->base + offset, parts[order[i].index].bytes);
    return joined->base;
}

static bool group_by_rank(msv_workspace *work, msv_peers to, const msv_buffer *send, const msv_target *target,
                          msv_load *load) {
    msv_call *call = work->call;
    if (MSV_UNLIKELY(to.count && !send))
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the array of %zu sources is NULL", to.count);
    msv_ranked *order = msv_workspace_take(work, to.count, sizeof *order);
    msv_region *parts = msv_workspace_take(work, to.count, 2 * sizeof *parts);
    load->shares.list = msv_workspace_take(work, to.count, sizeof(msv_share));
    if (!order || !parts || !load->shares.list)
        return false;

    size_t count = 0;
    msv_type *type = &load->data.type;
    *type = target->region.type;
    for (size_t i = 0; i < to.count; i++) {
        if (!msv_source_resolve(call, "a source", &send[i], &parts[i]) ||
            !msv_check_types(call, parts[i].type, *type))
            return false;
        *type = type->kind == MSV_KIND_BYTES ? parts[i].type : *type;
        if (to.ranks[i] != MSV_NOBODY && parts[i].bytes)
            order[count++] = (msv_ranked){to.ranks[i], i};
    }
    if (count > 1)
        msv_ranked_sort(order, count);

    msv_region *joined = parts + to.count;
    load->parts = joined;
    for (size_t first = 0, end = 0; first < count; first = end, joined++) {
        while (end < count && order[end].rank == order[first].rank)
            end++;
        if (!join(work, parts, order + first, end - first, target, joined))
            return false;
        load->shares.list[load->shares.count++] =
            (msv_share){.rank = order[first].rank, .bytes = joined->bytes};
    }
    return true;
}

static msv_status finish(msv_workspace *work, msv_status status) {
    msv_workspace_close(work);
    return msv_call_leave(work->call, status);
}

msv_status msv_exchange_sparse_at(msv_comm *comm, msv_buffer to, const msv_buffer *send, msv_buffer recv,
                                  const msv_sparse_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_exchange_sparse", MSV_SITE(options, site)))
        return msv_call_refused();
    msv_call_mix(&call, SPARSE_CALL);
    msv_workspace work;
    msv_workspace_open(&work, &call);
    msv_load load = msv_no_load();
    msv_target target;
    msv_peers peers;
    if (msv_peers_read(&work, "the destinations", &to, &peers) &&
        msv_target_resolve(&call, "the destination", &recv, &target))
        group_by_rank(&work, peers, send, &target, &load);
    return finish(&work, msv_sparse_step(&work, &load, recv, NULL, options));
}

/* Whether the result starts where the source does, in memory that keeps the source until it is written. */
static bool is_in_place(const msv_region *source, const msv_target *target) {
    if (source->layout || target->region.layout)
        return false;
    const msv_any_vec *vector = target->vector;
    if (!vector)
        return source->base == target->region.base;
    return !target->appends && source->base == vector->data && source->bytes <= vector->len * target->unit;
}

static void pack(msv_workspace *work, const msv_region *source, msv_peers to, const msv_buffer *recv,
                 msv_staying *staying, msv_load *load) {
    msv_target target;
    if (!msv_target_resolve(work->call, "the destination", recv, &target))
        return;
    if (!is_in_place(source, &target))
        msv_load_sort(work, source, to, load);
    else if (msv_staying_find(work, to, source->type.size, staying))
        msv_load_sort_picks(work, source, to, staying->leaving, load);
}

msv_status msv_route_at(msv_comm *comm, msv_buffer items, msv_buffer to, msv_buffer recv,
                        const msv_sparse_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_route", MSV_SITE(options, site)))
        return msv_call_refused();
    msv_call_mix(&call, ROUTE_CALL);
    msv_workspace work;
    msv_workspace_open(&work, &call);
    msv_load load = msv_no_load();
    msv_staying staying = {0};
    msv_region source;
    msv_peers peers;
    if (msv_source_resolve(&call, "the source", &items, &source) &&
        msv_peers_read(&work, "the destinations", &to, &peers)) {
        if (peers.count == msv_elements_in(source.bytes, source.type))
            pack(&work, &source, peers, &recv, &staying, &load);
        else
            msv_call_fail(&call, MSV_ERR_COUNT, "there are %zu destinations for %s", peers.count,
                          msv_amount_name(source.bytes, source.type).text);
    }
    return finish(&work, msv_sparse_step_in_place(&work, &load, &staying, recv, options));
}
