/* A communicator's eager queue: the packets that come to it through MPI, from any peer, one at a time. */
#ifndef MSV_TRANSPORT_EAGER_H
#define MSV_TRANSPORT_EAGER_H

#include "transport/outbox.h"
#include "transport/packet.h"

enum { MSV_EAGER_PIECE = (MSV_OUTBOX_CAPACITY - sizeof(msv_packet)) / MSV_LINE * MSV_LINE };

typedef struct msv_eager_message {
    msv_packet packet;
    char payload[MSV_EAGER_PIECE];
} msv_eager_message;

typedef struct msv_eager_queue {
    msv_eager_message *inbox;
    msv_net_persistent arrival;
    msv_net_arrival arrived;
    bool holds_message;
    uint64_t received;
} msv_eager_queue;

/* The next message, which stays until it is consumed; or NULL. */
static inline msv_eager_message *msv_eager_peek(msv_eager_queue *eager, const msv_net *net) {
    if (eager->holds_message)
        return eager->inbox;
    /* Posted here and not on consuming, which would delay a reply. */
    if (!eager->arrival.request.active)
        msv_net_receive_again(net, MSV_ANY, MSV_NET_PACKET, eager->inbox, sizeof *eager->inbox,
                              &eager->arrival);
    eager->holds_message = msv_net_has_arrived(&eager->arrival.request, &eager->arrived);
    return eager->holds_message ? eager->inbox : NULL;
}

static inline void msv_eager_consume(msv_eager_queue *eager) {
    eager->holds_message = false;
    eager->received++;
}

/* Takes the receive back from MPI, until the next peek. */
static inline void msv_eager_pause(msv_eager_queue *eager) {
    eager->holds_message |= !msv_net_cancel(&eager->arrival.request, &eager->arrived);
}

#endif
