/* How a rank spends a wait in which nothing moves: it spins, rings the ranks that it waits for, lets MPI
 * advance, and gives its core away. */
#ifndef MSV_OPS_REQUEST_IDLE_H
#define MSV_OPS_REQUEST_IDLE_H

#include "ops/call/request.h"

/* One stretch of idleness. */
typedef struct msv_idleness {
    double since, latest, next_ring;
    bool shares_core; /* with an awaited rank */
    bool needs_polls; /* MPI may be moving data, which it does only while it is called */
    bool may_be_woken;
} msv_idleness;

static inline void msv_idleness_begin(msv_idleness *idleness) {
    idleness->since = 0;
}

/* Called after each fruitless poll, once a short spin is over. It may let go of the lock. */
void msv_idle(msv_idleness *idleness, const msv_waiting *waiting);
/* Called when a stretch that has reached msv_idle ends. */
void msv_idleness_end(msv_idleness *idleness, msv_context *context);

/* The same for a loop of tests, which never sleeps. */
void msv_idle_between_tests(const msv_waiting *waiting);

/* An edge visitor, with no state: wakes the rank at its end, or that rank's progress thread if it would help.
 */
void msv_ring_edge(void *state, const msv_edge *edge);

/* On a crowded node, the other ranks may be asleep. A wait spins again once so many yields have shown that.
 */
enum { MSV_LONE_YIELDS = 32 };

static inline bool msv_wait_spins(const msv_context *context) {
    return !context->yields || context->lone_yields == MSV_LONE_YIELDS;
}

#endif
