/* Sorting elements by destination: a counting sort, or a comparison sort if they are few beside the ranks. */
#include "pattern/exchange/sparse.h"

/* Without a list, all indices are picked. */
MSV_INLINE size_t picked(msv_picks picks, size_t i) {
    return picks.indices ? picks.indices[i] : i;
}

/* With a constant size, the copy is a move or two. */
MSV_INLINE void distribute_sized(char *to, size_t *next, const char *items, const int *ranks, msv_picks picks,
                                 size_t size) {
    for (size_t i = 0; i < picks.count; i++) {
        const int rank = ranks[picked(picks, i)];
        if (MSV_LIKELY(rank != MSV_NOBODY))
            memcpy(to + next[rank]++ * size, items + picked(picks, i) * size, size);
    }
}

static void distribute(char *to, size_t *next, const char *items, const int *ranks, msv_picks picks,
                       size_t size) {
    switch (size) {
#define SIZE_CASE(bytes)                                        \
    case bytes:                                                 \
        distribute_sized(to, next, items, ranks, picks, bytes); \
        break;
        SIZE_CASE(4)
        SIZE_CASE(8)
        SIZE_CASE(16)
        SIZE_CASE(24)
        SIZE_CASE(32)
#undef SIZE_CASE
    default:
        distribute_sized(to, next, items, ranks, picks, size);
    }
}

static bool sort_by_counting(msv_workspace *work, const msv_region *items, msv_peers to, msv_picks picks,
                             msv_load *load) {
    const int ranks = work->call->comm->size;
    const size_t size = items->type.size;
    size_t *next = msv_workspace_take(work, (size_t)ranks, sizeof *next);
    msv_region packed = *items;
    if (!next || (packed.layout && !msv_source_copy(work, &packed)))
        return false;
    memset(next, 0, (size_t)ranks * sizeof *next);
    for (size_t i = 0; i < picks.count; i++)
        if (MSV_LIKELY(to.ranks[picked(picks, i)] != MSV_NOBODY))
            next[to.ranks[picked(picks, i)]]++;
    size_t total = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const size_t count = next[rank];
        msv_shares_add(&load->shares, rank, count * size);
        next[rank] = total;
        total += count;
    }
    distribute(load->data.base, next, packed.base, to.ranks, picks, size);
    load->data.bytes = total * size;
    return true;
}

static bool sort_by_comparing(msv_workspace *work, const msv_region *items, msv_peers to, msv_picks picks,
                              msv_load *load) {
    const size_t size = items->type.size;
    msv_ranked *order = msv_workspace_take(work, picks.count, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < picks.count; i++)
        order[i] = (msv_ranked){to.ranks[picked(picks, i)], picked(picks, i)};
    msv_ranked_sort(order, picks.count);
    for (size_t i = 0; i < picks.count; i++) {
        if (order[i].rank == MSV_NOBODY)
            continue;
        msv_region_read(items, order[i].index * size, load->data.base + load->data.bytes, size);
        msv_shares_add(&load->shares, order[i].rank, size);
        load->data.bytes += size;
    }
    return true;
}

bool msv_load_sort_picks(msv_workspace *work, const msv_region *items, msv_peers to, msv_picks picks,
                         msv_load *load) {
    const size_t ranks = (size_t)work->call->comm->size;
    load->data = msv_region_of(msv_workspace_take(work, picks.count, items->type.size), 0, items->type);
    load->shares =
        (msv_shares){msv_workspace_take(work, msv_min_size(picks.count, ranks), sizeof(msv_share)), 0};
    if (!load->data.base || !load->shares.list)
        return false;
    return ranks / 4 < picks.count ? sort_by_counting(work, items, to, picks, load)
                                   : sort_by_comparing(work, items, to, picks, load);
}

bool msv_load_sort(msv_workspace *work, const msv_region *items, msv_peers to, msv_load *load) {
    return msv_load_sort_picks(work, items, to, (msv_picks){NULL, to.count}, load);
}
