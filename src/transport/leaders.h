/* The leader exchange: handshake records between nodes, by recursive doubling. A node's leader is its lowest
 * rank. Nodes beyond a power of two first pair up with a neighbour, which keeps rank order. A leader sends
 * its record on every hop of every round, but may leave those that it receives for later. */
#ifndef MSV_TRANSPORT_LEADERS_H
#define MSV_TRANSPORT_LEADERS_H

#include "transport/outbox.h"
#include "transport/record.h"

typedef enum msv_hop_kind { MSV_HOP_GIVE, MSV_HOP_TAKE, MSV_HOP_SWAP, MSV_HOP_LEARN } msv_hop_kind;

typedef struct msv_hop {
    msv_record inbox;
    char site_room[sizeof(msv_site_text)];
    msv_net_persistent arrival;
    bool is_expected;
    uint32_t heard; /* the round of the latest record that was taken */
    msv_hop_kind kind;
    int peer, distance; /* the second among the nodes that swap */
} msv_hop;

typedef struct msv_leader_exchange {
    int node, nodes, power; /* the last is how many swap */
    int hop_count, max_hops;
    msv_hop hops[];
} msv_leader_exchange;

/* For a communicator of so many ranks; NULL if there is no memory. */
msv_leader_exchange *msv_leaders_new(int ranks);
void msv_leaders_free(msv_leader_exchange *leaders);
/* Gives hops to a rank that is among the `leader_ranks`. */
void msv_leaders_plan(msv_leader_exchange *leaders, const int *leader_ranks, int nodes, int rank,
                      uint32_t round);

/* Whether data that flows so passes through what this hop receives. `root` is a node. */
bool msv_leaders_need(const msv_leader_exchange *leaders, const msv_hop *hop, msv_flow flow, int root);

/* Sends a record's first `bytes`, and the site if that is not NULL; unless that has to wait. */
bool msv_leaders_send(msv_outbox *outbox, const msv_hop *hop, const msv_record *record, size_t bytes,
                      const char *name, const msv_site *site);
/* Whether the hop's next record is in its inbox. It stays there until the next call, and counts as heard. */
bool msv_leaders_receive(msv_outbox *outbox, msv_hop *hop);

/* Of a record with MSV_RECORD_LEAVES that has come through MPI. */
static inline const msv_site_text *msv_record_site(const msv_record *record) {
    return (const msv_site_text *)(const void *)((const char *)record + record->site_offset);
}

#endif
