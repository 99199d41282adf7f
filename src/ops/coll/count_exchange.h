/* The step in which each rank learns what the others have for it. The handshake carries each rank's list of
 * shares, and as much of their data as fits. Lists that are too long for it become an all-to-all, or among
 * many ranks on several nodes a non-blocking consensus. */
#ifndef MSV_OPS_COLL_COUNT_EXCHANGE_H
#define MSV_OPS_COLL_COUNT_EXCHANGE_H

#include "data/layout/region.h"
#include "ops/call/workspace.h"

typedef struct msv_share {
    int rank;
    size_t bytes;        /* never 0 */
    const char *carried; /* where the handshake has its data until the next collective step, or NULL */
    msv_type_code type;  /* of that data */
} msv_share;

/* How data divides among ranks, in rising order of rank. */
typedef struct msv_shares {
    msv_share *list;
    size_t count;
} msv_shares;

/* What a rank sends. */
typedef struct msv_load {
    msv_shares shares;
    msv_region data;         /* the shares, one after the other */
    const msv_region *parts; /* or else each share on its own, and `data` only gives the type */
} msv_load;

static inline msv_load msv_no_load(void) {
    return (msv_load){.data = msv_no_region()};
}

/* `offset` counts the bytes of the shares before it. */
MSV_INLINE msv_region msv_load_share(const msv_load *load, size_t index, size_t offset) {
    if (load->parts)
        return load->parts[index];
    msv_region part = load->data;
    part.base += offset;
    part.bytes = load->shares.list[index].bytes;
    return part;
}

/* Adds to the last share or opens the next, for which the list has room. */
static inline void msv_shares_add(msv_shares *shares, int rank, size_t bytes) {
    if (shares->count && shares->list[shares->count - 1].rank == rank)
        shares->list[shares->count - 1].bytes += bytes;
    else if (bytes)
        shares->list[shares->count++] = (msv_share){.rank = rank, .bytes = bytes};
}

/* A collective step, to be made even after an error of the call's, when it ignores the load. It sets
 * `carried` in the load's shares, and never carries this rank's own. Ranks must agree on `type` and on
 * `is_dense`, which allows tables with an entry for each rank. Says whether some rank has errors returned. */
bool msv_count_exchange(msv_workspace *work, const msv_load *load, msv_type type, bool is_dense,
                        msv_shares *arrived);

#endif
