/* The leader exchange: handshake records between nodes. A node's leader is its lowest rank. A record travels
 * without its round, which only a node group needs. */
#ifndef MSV_TRANSPORT_LEADERS_H
#define MSV_TRANSPORT_LEADERS_H

#include "transport/net.h"
#include "transport/record.h"

enum { MSV_LEADER_SENDS = 4, MSV_WIRE_START = offsetof(msv_record, flags) };

/* Where one hop of the round always receives. */
typedef struct msv_hop_inbox {
    msv_record record;
    msv_net_persistent arrival;
} msv_hop_inbox;

/* A record leaves as a copy, and nobody waits for that until its place is needed again: some MPIs count a
 * send as done only when the receiver has handed its buffer back. */
typedef struct msv_leader_exchange {
    msv_record outgoing[MSV_LEADER_SENDS];
    msv_net_request departures[MSV_LEADER_SENDS];
    unsigned sent;
    size_t hop_count;
    msv_hop_inbox inboxes[];
} msv_leader_exchange;

/* NULL if there is no memory. */
msv_leader_exchange *msv_leaders_new(size_t hops);
void msv_leaders_free(msv_leader_exchange *leaders);

static inline void msv_record_copy(msv_record *to, const msv_record *from, size_t bytes) {
    memcpy((char *)to + MSV_WIRE_START, (const char *)from + MSV_WIRE_START, bytes - MSV_WIRE_START);
}

/* Sends a record's first `bytes`, unless that has to wait. */
static inline bool msv_leaders_send(msv_leader_exchange *leaders, const msv_net *net, int peer,
                                    const msv_record *record, size_t bytes) {
    const unsigned place = leaders->sent % MSV_LEADER_SENDS;
    if (!msv_net_done(&leaders->departures[place]))
        return false;
    leaders->sent++;
    msv_record_copy(&leaders->outgoing[place], record, bytes);
    msv_net_send(net, peer, MSV_NET_HANDSHAKE, (char *)&leaders->outgoing[place] + MSV_WIRE_START,
                 bytes - MSV_WIRE_START, &leaders->departures[place]);
    return true;
}

/* The inbox's `arrival` is done once the record is here. */
static inline void msv_leaders_expect(msv_leader_exchange *leaders, const msv_net *net, int peer,
                                      msv_hop_inbox *inbox) {
    msv_net_receive_again(net, peer, MSV_NET_HANDSHAKE, (char *)&inbox->record + MSV_WIRE_START,
                          sizeof inbox->record - MSV_WIRE_START, &inbox->arrival);
    /* Now, while there is nothing else to do. */
    (void)msv_net_done(&leaders->departures[leaders->sent % MSV_LEADER_SENDS]);
}

/* Whether MPI is done with all that was sent. */
static inline bool msv_leaders_is_idle(msv_leader_exchange *leaders) {
    for (int place = 0; place < MSV_LEADER_SENDS; place++)
        if (!msv_net_done(&leaders->departures[place]))
            return false;
    return true;
}

#endif
