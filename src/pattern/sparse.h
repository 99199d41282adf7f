/* The exchange in which a rank knows whom it sends to, but not who sends to it. */
#ifndef MSV_PATTERN_SPARSE_H
#define MSV_PATTERN_SPARSE_H

#include "pattern/peers.h"

#include <missive/exchange.h>

typedef struct msv_share {
    int rank;
    size_t bytes; /* never 0 */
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

/* Adds to the last share or opens the next, for which the list has room. */
static inline void msv_shares_add(msv_shares *shares, int rank, size_t bytes) {
    if (shares->count && shares->list[shares->count - 1].rank == rank)
        shares->list[shares->count - 1].bytes += bytes;
    else if (bytes)
        shares->list[shares->count++] = (msv_share){rank, bytes};
}

/* Copies the elements of `items`, one for each of `to`, in order of rank and otherwise as they stand. */
bool msv_load_sort(msv_workspace *work, const msv_region *items, msv_peers to, msv_load *load);

/* Delivers each share of `load` to its rank, and fills `recv`, which is apart from it. A collective step,
 * which is made after an error too. `arrived` and `options` may be NULL. */
msv_status msv_sparse_step(msv_workspace *work, const msv_load *load, msv_buffer recv, msv_shares *arrived,
                           const msv_sparse_options *options);

/* Tells each rank of the others' shares for it, where nothing may grow with the number of ranks. It follows
 * a handshake. `notes` has a transfer for each share. */
void msv_shares_by_consensus(msv_workspace *work, msv_shares sent, msv_transfer *notes, msv_shares *arrived);

#endif
