/* What exchanges and plans share: lists of ranks, and single messages. */
#ifndef MSV_PATTERN_EXCHANGE_PEERS_H
#define MSV_PATTERN_EXCHANGE_PEERS_H

#include "ops/call/workspace.h"
#include "ops/p2p/transfer.h"

#include <missive/comm.h>

/* Each is a rank of the communicator or MSV_NOBODY. */
typedef struct msv_peers {
    const int *ranks;
    size_t count;
} msv_peers;

/* Resolves a buffer of integers that may be left out, and counts them. */
bool msv_list_resolve(msv_call *call, const char *what, const msv_buffer *buffer, msv_region *integers,
                      size_t *count);

/* Replaces a source with a packed copy of it in the workspace. */
bool msv_source_copy(msv_workspace *work, msv_region *source);

/* Reads a buffer of integers, which is used where it lies if it holds `int`. `what` names it in errors. */
bool msv_peers_read(msv_workspace *work, const char *what, const msv_buffer *buffer, msv_peers *peers);

/* An entry's place in a list, with the rank by which the list is to be ordered. */
typedef struct msv_ranked {
    int rank;
    size_t index;
} msv_ranked;

/* By rank, and then by index. */
void msv_ranked_sort(msv_ranked *list, size_t count);

static inline void msv_message_start(msv_transfer *transfer, int peer, int tag, bool sends) {
    transfer->peer = peer;
    transfer->tag = tag;
    if (sends)
        msv_transfer_send(transfer, false);
    else
        msv_transfer_receive(transfer);
}

#endif
