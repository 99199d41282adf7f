/* Sorting elements by destination: a counting sort, or a comparison sort if they are few beside the ranks. */
#include "pattern/exchange/sparse.h"

/* With a constant size, the copy is a move or two. */
MSV_INLINE void distribute_sized(char *to, size_t *next, const char *items, msv_peers peers, size_t size) {
    for (size_t i = 0; i < peers.count; i++) {
        const int rank = peers.ranks[i];
        if (MSV_LIKELY(rank != MSV_NOBODY))
            memcpy(to + next[rank]++ * size, items + i * size, size);
    }
}

static void distribute(char *to, size_t *next, const char *items, msv_peers peers, size_t size) {
    switch (size) {
#define SIZE_CASE(bytes)                                 \
    case bytes:                                          \
        distribute_sized(to, next, items, peers, bytes); \
        break;
        SIZE_CASE(4)
        SIZE_CASE(8)
        SIZE_CASE(16)
        SIZE_CASE(24)
        SIZE_CASE(32)
#undef SIZE_CASE
    default:
        distribute_sized(to, next, items, peers, size);
    }
}

static bool sort_by_counting(msv_workspace *work, const msv_region *items, msv_peers to, msv_load *load) {
    const int ranks = work->call->comm->size;
    const size_t size = items->type.size;
    size_t *next = msv_workspace_take(work, (size_t)ranks, sizeof *next);
    msv_region packed = *items;
    if (!next || (packed.layout && !msv_source_copy(work, &packed)))
        return false;
    memset(next, 0, (size_t)ranks * sizeof *next);
    for (size_t i = 0; i < to.count; i++)
        if (MSV_LIKELY(to.ranks[i] != MSV_NOBODY))
            next[to.ranks[i]]++;
    size_t total = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const size_t count = next[rank];
        msv_shares_add(&load->shares, rank, count * size);
        next[rank] = total;
        total += count;
    }
    distribute(load->data.base, next, packed.base, to, size);
    load->data.bytes = total * size;
    return true;
}

static bool sort_by_comparing(msv_workspace *work, const msv_region *items, msv_peers to, msv_load *load) {
    const size_t size = items->type.size;
    msv_ranked *order = msv_workspace_take(work, to.count, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < to.count; i++)
        order[i] = (msv_ranked){to.ranks[i], i};
    msv_ranked_sort(order, to.count);
    for (size_t i = 0; i < to.count; i++) {
        if (order[i].rank == MSV_NOBODY)
            continue;
        msv_region_read(items, order[i].index * size, load->data.base + load->data.bytes, size);
        msv_shares_add(&load->shares, order[i].rank, size);
        load->data.bytes += size;
    }
    return true;
}

bool msv_load_sort(msv_workspace *work, const msv_region *items, msv_peers to, msv_load *load) {
    const size_t ranks = (size_t)work->call->comm->size;
    load->data = msv_region_of(msv_workspace_take(work, items->bytes, 1), 0, items->type);
    load->shares =
        (msv_shares){msv_workspace_take(work, msv_min_size(to.count, ranks), sizeof(msv_share)), 0};
    if (!load->data.base || !load->shares.list)
        return false;
    return ranks / 4 < to.count ? sort_by_counting(work, items, to, load)
                                : sort_by_comparing(work, items, to, load);
}
