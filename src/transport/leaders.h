/* The records of handshakes, between nodes. A record travels without its round, which belongs to the
 * group. */
#ifndef MSV_TRANSPORT_LEADERS_H
#define MSV_TRANSPORT_LEADERS_H

#include "transport/net.h"
#include "transport/record.h"

enum { MSV_PARCELS = 4, MSV_WIRE_START = offsetof(msv_record, flags) };

/* Where one hop of the round always receives. */
typedef struct msv_stop {
    msv_record record;
    msv_net_persistent arrival;
} msv_stop;

/* A record leaves as a copy, and nobody waits for that until its place is needed again: some MPIs count a
 * send as done only when the receiver has handed its buffer back. */
typedef struct msv_leader_exchange {
    msv_record parcels[MSV_PARCELS];
    msv_net_request departures[MSV_PARCELS];
    unsigned sent;
    size_t stop_count;
    msv_stop stops[];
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
    const unsigned place = leaders->sent % MSV_PARCELS;
    if (!msv_net_done(&leaders->departures[place]))
        return false;
    leaders->sent++;
    msv_record_copy(&leaders->parcels[place], record, bytes);
    msv_net_send(net, peer, MSV_NET_HANDSHAKE, (char *)&leaders->parcels[place] + MSV_WIRE_START,
                 bytes - MSV_WIRE_START, &leaders->departures[place]);
    return true;
}

/* The stop's `arrival` is done once the record is here. */
static inline void msv_leaders_expect(msv_leader_exchange *leaders, const msv_net *net, int peer,
                                      msv_stop *stop) {
    msv_net_receive_again(net, peer, MSV_NET_HANDSHAKE, (char *)&stop->record + MSV_WIRE_START,
                          sizeof stop->record - MSV_WIRE_START, &stop->arrival);
    /* Now, while there is nothing else to do. */
    (void)msv_net_done(&leaders->departures[leaders->sent % MSV_PARCELS]);
}

/* Whether MPI is done with all that was sent. */
static inline bool msv_leaders_is_idle(msv_leader_exchange *leaders) {
    for (int place = 0; place < MSV_PARCELS; place++)
        if (!msv_net_done(&leaders->departures[place]))
            return false;
    return true;
}

#endif
