/* What a request that is not done lacks, and from whom. It is worked out from the queues when a wait has
 * become long or is being timed, so an operation keeps no record for it. */
#ifndef MSV_OPS_CHECK_WAIT_TEXT_H
#define MSV_OPS_CHECK_WAIT_TEXT_H

#include "ops/p2p/transfer.h"

typedef enum msv_edge_kind {
    MSV_EDGE_MESSAGE, /* that the peer sends */
    MSV_EDGE_RECEIVE, /* that it receives */
    MSV_EDGE_JOINING, /* that it starts the collective; its cell on the group is empty */
    MSV_EDGE_NODES,   /* that the other nodes do; the peer is the one being heard, or MSV_NOBODY */
    MSV_EDGE_DATA     /* both sides have started, and data is moving; the peer may be MSV_NOBODY */
} msv_edge_kind;

typedef struct msv_edge {
    msv_edge_kind kind;
    const msv_comm *comm;
    int peer; /* of a message also MSV_ANY */
    int tag;
    const msv_transfer *transfer; /* NULL for a collective or a probe */
} msv_edge;

typedef void msv_edge_visitor(void *state, const msv_edge *edge);

/* The request cannot be done until each need is met. It may have others that are not known yet. */
void msv_edges_visit(const msv_request *request, msv_edge_visitor *visit, void *state);

/* A blocking wait. Entries may be NULL or done. */
typedef struct msv_waiting {
    const msv_call *call;
    msv_request *const *requests;
    size_t count;
    msv_await_mode mode;
} msv_waiting;

void msv_waiting_visit(const msv_waiting *waiting, msv_edge_visitor *visit, void *state);

/* "msv_recv at a.c:7 waits for a message with tag 0 from rank 1". Ranks have their numbers in the job. */
void msv_waiting_describe(const msv_waiting *waiting, char *text, size_t capacity);

/* NULL if the rank is this one, or is reached through MPI. */
const msv_shared *msv_arena_of(const msv_comm *comm, int rank);

/* Whether the process is in a long wait, or keeps testing, as far as its wait_state tells. */
bool msv_wait_state_is_recent(const msv_wait_state *wait_state);

#endif
