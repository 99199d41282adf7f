/* A communicator's state. */
#ifndef MSV_OPS_CALL_COMM_H
#define MSV_OPS_CALL_COMM_H

#include "base/error.h"
#include "base/queues.h"
#include "ops/call/context.h"
#include "transport/eager.h"
#include "transport/leaders.h"
#include "transport/node/group.h"

typedef struct msv_member {
    msv_link *link;      /* NULL for this rank, and for one on another node until it is first needed */
    msv_ring *ring;      /* of that link, if the rank is on this node */
    msv_list unexpected; /* its messages that no receive has matched */
    int slot; /* its slot, which names the communicator in packets; -1 if it is reached through MPI */
    int job_rank;
    int node;   /* in the order of the leaders */
    int posted; /* receives that name it */
} msv_member;

/* A rank's contribution to a handshake. */
typedef struct msv_contribution {
    const char *data;
    uint32_t bytes;
    uint32_t round; /* between nodes, an empty one leaves an older entry in place */
} msv_contribution;

/* A round that this rank has left before hearing its neighbours. */
typedef struct msv_left_round {
    msv_signature signature;
    const char *name;
    msv_site site;
    uint64_t number; /* of its collective */
} msv_left_round;

enum { MSV_NAME_BYTES = 48 };

/* A run of polls that have found no memory for one packet. */
typedef struct msv_starvation {
    uint64_t packet;
    double first, last;
} msv_starvation;

/* Memory that a collective borrows. A communicator runs one at a time. */
typedef struct msv_scratch {
    char *data;
    size_t capacity;
} msv_scratch;

/* A request that the program need not finish, such as the run of a plan whose begin failed. Closing waits for
 * it, and takes it off the list. */
typedef struct msv_orphan {
    msv_list in_comm;
    msv_request *request;
} msv_orphan;

struct msv_comm {
    /* The one thread whose calls need no guard; 0 if it is checked, is profiled or is closed. */
    uintptr_t plain_thread;
    bool spans;                  /* some rank is reached through MPI */
    bool flat;                   /* all ranks read each other's cells, on one node */
    bool direct;                 /* collectives skip the handshake and go straight to MPI */
    bool polls_always;           /* some rank has threads, which a blocking call of MPI's would lock out */
    bool in_order;               /* each node's ranks are consecutive */
    bool has_levels;             /* large data crosses the network between the leaders alone */
    bool runs_ahead;             /* this rank may leave a collective once its own part is done */
    bool takes_short_broadcasts; /* as MPI does, into a longer span */
    bool has_backlog;
    bool has_remote_links;
    bool is_closing;
    bool has_twin; /* that counts among the context's */
    bool closed, closed_leniently;
    uint16_t flags; /* that this rank raises in every handshake */
    int rank, size;
    unsigned quick_polls; /* that a blocking collective makes before it starts a proper wait */
    size_t carried_from_all, carried_from_one; /* the most that a handshake takes from a rank */
    size_t carried_by_scatter, carried_by_alltoall;
    size_t fetched_ahead; /* the most of each rank's payload that is fetched on a guess */
    msv_node_group group;
    uint32_t checked;             /* the latest round compared with the local neighbours */
    uint32_t left;                /* the latest in the backlog */
    uint32_t directed, direction; /* the latest in which data flowed one way, and how */
    msv_list collectives;         /* started and not finished; the first is under way */
    const msv_request *first_collective;
    uint64_t collective_count;
    msv_context *context;

    msv_member *members;
    msv_queues posted, unmatched; /* receives, and unexpected messages */
    int wildcards;                /* among those receives */
    bool indexes_tags;
    size_t transfer_count; /* under way */
    msv_list unexpected;   /* all members' unmatched messages, in order of arrival */
    uint64_t receive_count;
    int next_tag;

    msv_net net;
    msv_net leader_net; /* of a leader, if the communicator has levels */
    msv_outbox outbox;
    msv_eager_queue eager;
    unsigned idle_polls; /* of that queue */
    msv_starvation eager_starvation;
    msv_link *spare_link; /* so that a collective that is under way survives a failed allocation */
    msv_leader_exchange *leaders;
    char *own_payload;   /* that is not yet posted */
    char *spare_payload; /* for combining; wide, like that one */
    msv_left_round history[MSV_WINDOW];
    msv_contribution *parts; /* of each rank, if the communicator spans nodes */

    size_t *tables; /* MSV_TABLES arrays with an entry for each rank */
    msv_scratch staged_in, staged_out, relayed, transfers;

    msv_settings settings; /* as all ranks agreed */
    msv_host host;
    int node_first; /* the lowest rank on this node, whatever the transport */
    int slot;       /* in the arena, or -1 */
    bool from_init; /* msv_init made it or an ancestor */
    bool allocated;
    bool is_unwound;        /* freed by an exception, which leaves messages unreceived through no mistake */
    bool is_freed;          /* by the program, which can still reach it through a plan or a batch */
    atomic_size_t retained; /* references beyond its own, which keep this struct and nothing else */
    msv_list orphans;
    struct msv_closing *closing; /* what closing needs, so that it cannot run out of memory */
    msv_list in_context, in_eager_queues, in_collecting;
    char name[MSV_NAME_BYTES];
    msv_errors errors;
};

/* Safe from any thread. The last release frees the struct. NULL is legal. */
static inline void msv_comm_retain(msv_comm *comm) {
    if (comm && comm->allocated)
        atomic_fetch_add(&comm->retained, 1);
}

static inline void msv_comm_release(msv_comm *comm) {
    if (comm && comm->allocated && atomic_fetch_sub(&comm->retained, 1) == 0)
        msv_free(comm);
}

/* Whether it takes no more calls. */
static inline bool msv_comm_is_over(const msv_comm *comm) {
    return comm->closed || (comm->context->outlives_stop && msv_net_state() == MSV_JOB_OVER);
}

/* Where errors are kept: for NULL, with this thread's calls that have no communicator. */
static inline msv_errors *msv_errors_of(const msv_comm *comm) {
    return comm ? msv_unconst(&comm->errors) : msv_thread_errors();
}

/* NULL if the rank is this one, or is reached through MPI, or is MSV_ANY or MSV_NOBODY. */
static inline msv_wait_state *msv_wait_state_of(const msv_comm *comm, int rank) {
    return rank >= 0 && comm->members[rank].ring ? &comm->members[rank].ring->peer->wait_state : NULL;
}

typedef enum msv_table {
    MSV_OUT_BYTES,
    MSV_OUT_START,
    MSV_IN_BYTES,
    MSV_IN_START,
    MSV_SPARE,
    MSV_TABLES = MSV_SPARE + 2
} msv_table;

/* MSV_SPARE has two entries for each rank. */
static inline size_t *msv_comm_table(const msv_comm *comm, msv_table table) {
    return comm->tables + (size_t)table * (size_t)comm->size;
}

/* Tags below 0 are Missive's own, and no receive of the program's matches them. */
enum {
    MSV_TAG_COLLECTIVE = -1,
    MSV_TAG_FIRST = -2,
    MSV_TAG_LAST = INT_MIN + 16,
    /* Each call that uses one of these takes exactly the messages meant for it. */
    MSV_TAG_EXCHANGE = MSV_TAG_LAST - 1,
    MSV_TAG_NEIGHBOUR = MSV_TAG_LAST - 2,
    MSV_TAG_CONSENSUS = MSV_TAG_LAST - 3
};

/* A tag that no other recent pattern has. Ranks get the same one if they ask in the same order. */
static inline int msv_comm_new_tag(msv_comm *comm) {
    const int tag = comm->next_tag;
    comm->next_tag = tag == MSV_TAG_LAST ? MSV_TAG_FIRST : tag - 1;
    return tag;
}

#endif
