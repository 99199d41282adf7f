/* Which rings a process looks at, so that a poll costs the same among 256 peers as among 8. It watches a few
 * that are in use, and says so in its doorbell. Any other peer marks itself there after writing. */
#ifndef MSV_TRANSPORT_NODE_POLL_SET_H
#define MSV_TRANSPORT_NODE_POLL_SET_H

#include "transport/node/ring.h"

enum { MSV_WATCHED_RINGS = 8 };

/* It begins as zeros. */
typedef struct msv_poll_set {
    size_t count;
    struct msv_watched {
        msv_ring *ring;
        uint32_t heard;  /* when the set was last weeded */
        bool is_leaving; /* its peer has been told, and may not have seen that yet */
    } watched[MSV_WATCHED_RINGS];
    uint64_t marked[MSV_PEER_WORDS]; /* rings that may hold packets, by index */
    uint32_t age, turn;
} msv_poll_set;

/* After a packet from a ring that is not watched. */
void msv_poll_set_hear(msv_poll_set *set, msv_ring *ring);
/* Adds to `marked`, and says whether that has any. Only for a process with rings that it does not watch. */
bool msv_poll_set_gather(msv_poll_set *set, msv_ring *const *rings, size_t ring_count);

#endif
