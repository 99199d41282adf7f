/* An operation under way, as the code that waits for it, checks it and times it sees it. That code knows no
 * kind of operation by name. A blocking call keeps its request on the stack. */
#ifndef MSV_OPS_CALL_REQUEST_H
#define MSV_OPS_CALL_REQUEST_H

#include "ops/call/call.h"

/* ---- Wait-for edges: what a request lacks, and from whom. They are worked out from the queues when a wait
 * has become long or is being timed, so an operation keeps no record for them. ---- */

typedef enum msv_edge_kind {
    MSV_EDGE_MESSAGE, /* the peer must send */
    MSV_EDGE_RECEIVE, /* it must receive */
    MSV_EDGE_JOINING, /* it must start the collective */
    MSV_EDGE_NODES,   /* the other nodes must; the peer is the one being heard, or MSV_NOBODY */
    MSV_EDGE_DATA     /* both sides have started, and data is moving; the peer may be MSV_NOBODY */
} msv_edge_kind;

typedef struct msv_edge {
    msv_edge_kind kind;
    const msv_comm *comm;
    int peer; /* of a message also MSV_ANY */
    int tag;
    bool is_collective;
    const int *sender; /* where a message's peer stands once it is matched, or NULL */
} msv_edge;

typedef void msv_edge_visitor(void *state, const msv_edge *edge);

typedef struct msv_pinning msv_pinning;

/* Only `list_edges` is required. */
typedef struct msv_request_kind {
    /* Polls just what the request waits for. Without it, a wait polls everything each time. */
    void (*advance)(msv_request *request);
    /* The request cannot be done until each edge is met. It may have others that are not known yet. */
    void (*list_edges)(const msv_request *request, msv_edge_visitor *visit, void *state);
    /* For a request that outlives its call: the program's memory that it uses, and its status. */
    void (*list_buffers)(const msv_request *request, msv_pinning *pinning);
    msv_status (*finish)(msv_request *request);
    /* Says whether this request is one that can be cancelled. */
    bool (*cancel)(msv_request *request);
} msv_request_kind;

struct msv_request {
    const msv_request_kind *kind;
    msv_call *call;
    size_t pending; /* parts that are not yet done */
};

typedef enum msv_await_mode { MSV_AWAIT_ALL, MSV_AWAIT_ANY } msv_await_mode;

/* A blocking wait. Entries may be NULL or done. */
typedef struct msv_waiting {
    const msv_call *call;
    msv_request *const *requests;
    size_t count;
    msv_await_mode mode;
} msv_waiting;

static inline void msv_waiting_visit(const msv_waiting *waiting, msv_edge_visitor *visit, void *state) {
    for (size_t i = 0; i < waiting->count; i++)
        if (waiting->requests[i] && waiting->requests[i]->pending)
            waiting->requests[i]->kind->list_edges(waiting->requests[i], visit, state);
}

/* An operation that outlives its call is active until the program finishes it. The context lists it, to
 * report it if that never happens, and to guard its buffers. */
typedef struct msv_active_op {
    msv_list in_context;
    const msv_request *request;
    struct msv_checksum *checksums;
    struct msv_pin *pins;
    bool is_pinned;
} msv_active_op;

#endif
