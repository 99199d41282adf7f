/* The leader exchange: handshake records between nodes, by recursive doubling. A node's leader is its lowest
 * rank. Nodes beyond a power of two first pair up with a neighbour, which keeps rank order. A leader sends
 * a record on every hop of every round, but may leave those that it receives for later.
 *
 * A record is a head, its sender's call site if that is needed and new, and a payload. It travels in pieces
 * that MPI sends eagerly, so that no sender has to stay for its receiver. */
#ifndef MSV_TRANSPORT_LEADERS_H
#define MSV_TRANSPORT_LEADERS_H

#include "transport/elision.h"
#include "transport/outbox.h"
#include "transport/record.h"

/* Of a pair, the lower node gives and learns, and the upper one takes, swaps and tells. */
typedef enum msv_hop_kind {
    MSV_HOP_GIVE,
    MSV_HOP_TELL,
    MSV_HOP_SWAP,
    MSV_HOP_TAKE,
    MSV_HOP_LEARN
} msv_hop_kind;

typedef struct msv_record_head {
    msv_signature signature;
    uint16_t flags;
    uint16_t site_bytes;
    uint32_t length; /* of the payload */
} msv_record_head;

typedef struct msv_hop {
    msv_hop_kind kind;
    int peer, node, distance; /* the last among the nodes that swap */

    size_t sent, to_send; /* of the record under way */
    const char *told_name;
    msv_site told_site;
    msv_elision elided_out, elided_in;

    uint32_t heard;  /* the round of the latest record that was taken */
    size_t received; /* of the next */
    bool is_expected;
    msv_net_persistent arrival;
    msv_record_head head;
    msv_site_text site; /* of the latest record with MSV_RECORD_LEAVES */
    char inbox[MSV_OUTBOX_CAPACITY];
} msv_hop;

typedef struct msv_leader_exchange {
    int node, nodes, power; /* the last is how many swap */
    int hop_count, max_hops;
    char *room; /* for the payloads that a leader holds */
    size_t capacity;
    msv_hop hops[];
} msv_leader_exchange;

/* The most that is combined on the hops, or broadcast. */
enum { MSV_HOP_PAYLOAD = 16 << 10 };

/* For a communicator of so many ranks; NULL if there is no memory. */
msv_leader_exchange *msv_leaders_new(int ranks);
void msv_leaders_free(msv_leader_exchange *leaders);
/* Gives hops to a rank that is among the `leader_ranks`. */
void msv_leaders_plan(msv_leader_exchange *leaders, const int *leader_ranks, int nodes, int rank,
                      uint32_t round);

static inline bool msv_hop_sends(const msv_hop *hop) {
    return hop->kind <= MSV_HOP_SWAP;
}

static inline bool msv_hop_receives(const msv_hop *hop) {
    return hop->kind >= MSV_HOP_SWAP;
}

/* Whether data that flows so passes through what this hop receives, or what it sends. `root` is a node. */
bool msv_leaders_need(const msv_leader_exchange *leaders, const msv_hop *hop, msv_flow flow, int root);
bool msv_leaders_owe(const msv_leader_exchange *leaders, const msv_hop *hop, msv_flow flow, int root);
/* Whether what is meant for that node leaves by this hop, as in a hypercube. */
bool msv_leaders_route(const msv_leader_exchange *leaders, const msv_hop *hop, int node);

/* Writes the next bytes of a payload. */
typedef void msv_payload_writer(void *state, char *to, size_t bytes);

/* Says whether the record is out. If not, it is to be called again with the same. `site` may be NULL. */
bool msv_leaders_send(msv_outbox *outbox, msv_hop *hop, const msv_record_head *head, const char *name,
                      const msv_site *site, msv_payload_writer *write, void *state);
/* Whether the hop's next record has come, which then counts as heard. A payload of more than `capacity` is
 * dropped. */
bool msv_leaders_receive(msv_outbox *outbox, msv_hop *hop, char *payload, size_t capacity);

#endif
