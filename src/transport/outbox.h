/* Short MPI messages that nobody waits for. Each leaves from a copy, which is reused once MPI is done with
 * it: some MPIs count a send as done only when the receiver has handed its buffer back. */
#ifndef MSV_TRANSPORT_OUTBOX_H
#define MSV_TRANSPORT_OUTBOX_H

#include "base/list.h"
#include "base/pool.h"
#include "transport/net.h"

/* Below the size at which common MPIs wait for the receiver. */
enum { MSV_OUTBOX_CAPACITY = 4000 };

typedef struct msv_outbox {
    const msv_net *net;
    msv_pool *pool;
    msv_list in_flight;
    struct msv_outgoing *reserved;
    struct msv_outgoing *spare; /* so that sending goes on without memory */
    bool spare_is_busy;
    bool is_stalled; /* msv_outbox_settle has given up since the outbox was last empty */
} msv_outbox;

/* Gives false without memory. Closing is right either way. */
bool msv_outbox_open(msv_outbox *outbox, const msv_net *net, msv_pool *pool);
void msv_outbox_close(msv_outbox *outbox);

/* Where to write the next message, or NULL if that has to wait. A send must follow, of no more bytes,
 * or of one more within the capacity. */
char *msv_outbox_reserve(msv_outbox *outbox, size_t bytes);
void msv_outbox_send(msv_outbox *outbox, int peer, int tag, size_t bytes, bool synchronous);

/* Takes back the copies that MPI is done with, and says whether that was all. */
bool msv_outbox_reap(msv_outbox *outbox);
/* Polls for a few milliseconds at most, for a rank that may now leave MPI for long. A first message, for one,
 * leaves only once its connection is made. */
void msv_outbox_settle(msv_outbox *outbox, bool yields);

#endif
