/* Packets between nodes. A communicator has one inbox, and an outbox for each peer that it talks to. */
#ifndef MSV_TRANSPORT_EAGER_H
#define MSV_TRANSPORT_EAGER_H

#include "transport/net.h"
#include "transport/packet.h"

enum { MSV_EAGER_CAPACITY = 8192 };

typedef struct msv_eager_message {
    struct msv_eager_message *next_spare;
    char unsent_[28]; /* aligns the payload */
    msv_packet packet;
    char payload[MSV_EAGER_CAPACITY];
} msv_eager_message;

typedef struct msv_eager_queue {
    const msv_net *net;
    msv_eager_message *inbox;
    msv_eager_message *spares;
    msv_net_request arrival;
    bool holds_message;
    uint64_t received;
} msv_eager_queue;

/* One message is under way at a time. */
typedef struct msv_outbox {
    msv_eager_message *message;
    msv_net_request departure;
    uint64_t sent;
} msv_outbox;

bool msv_eager_open(msv_eager_queue *eager, const msv_net *net);
void msv_eager_close(msv_eager_queue *eager);

/* Whether the last message has left. */
static inline bool msv_outbox_idle(msv_eager_queue *eager, msv_outbox *outbox) {
    if (!outbox->message)
        return true;
    if (!msv_net_done(&outbox->departure))
        return false;
    outbox->message->next_spare = eager->spares;
    eager->spares = outbox->message;
    outbox->message = NULL;
    return true;
}

/* Where to write the next payload, or NULL if that has to wait. */
char *msv_outbox_reserve(msv_eager_queue *eager, msv_outbox *outbox);
void msv_outbox_commit(msv_eager_queue *eager, msv_outbox *outbox, int peer, const msv_packet *packet,
                       bool synchronous);

/* The next message from any peer, which stays until it is consumed; or NULL. */
static inline const msv_eager_message *msv_eager_peek(msv_eager_queue *eager) {
    if (eager->holds_message)
        return eager->inbox;
    /* Posted here and not on consuming, which would delay a reply. */
    if (!eager->arrival.active)
        msv_net_receive(eager->net, MSV_ANY, MSV_NET_PACKET, &eager->inbox->packet,
                        sizeof(msv_packet) + MSV_EAGER_CAPACITY, &eager->arrival);
    eager->holds_message = msv_net_test(&eager->arrival);
    return eager->holds_message ? eager->inbox : NULL;
}

/* Takes the receive back from MPI, until the next peek. */
static inline void msv_eager_pause(msv_eager_queue *eager) {
    eager->holds_message |= !msv_net_cancel(&eager->arrival);
}

static inline void msv_eager_consume(msv_eager_queue *eager) {
    eager->holds_message = false;
    eager->received++;
}

#endif
