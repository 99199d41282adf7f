/* Packets between nodes. A communicator has one inbox, and an outbox for each peer that it talks to. */
#ifndef MSV_TRANSPORT_MAILBOX_H
#define MSV_TRANSPORT_MAILBOX_H

#include "transport/net.h"
#include "transport/packet.h"

enum { MSV_LETTER_CAPACITY = 8192 };

typedef struct msv_letter {
    struct msv_letter *next_spare;
    char unsent_[28]; /* aligns the payload */
    msv_packet packet;
    char payload[MSV_LETTER_CAPACITY];
} msv_letter;

typedef struct msv_mailbox {
    const msv_net *net;
    msv_letter *inbox;
    msv_letter *spares;
    msv_net_request arrival;
    bool holds_letter;
    uint64_t received;
} msv_mailbox;

/* One letter is under way at a time. */
typedef struct msv_outbox {
    msv_letter *letter;
    msv_net_request departure;
    uint64_t sent;
} msv_outbox;

bool msv_mailbox_open(msv_mailbox *mailbox, const msv_net *net);
void msv_mailbox_close(msv_mailbox *mailbox);

/* Whether the last letter has left. */
static inline bool msv_outbox_idle(msv_mailbox *mailbox, msv_outbox *outbox) {
    if (!outbox->letter)
        return true;
    if (!msv_net_done(&outbox->departure))
        return false;
    outbox->letter->next_spare = mailbox->spares;
    mailbox->spares = outbox->letter;
    outbox->letter = NULL;
    return true;
}

/* Where to write the next payload, or NULL if that has to wait. */
char *msv_outbox_reserve(msv_mailbox *mailbox, msv_outbox *outbox);
void msv_outbox_commit(msv_mailbox *mailbox, msv_outbox *outbox, int peer, const msv_packet *packet);

/* The next letter from any peer, which stays until it is consumed; or NULL. */
static inline const msv_letter *msv_mailbox_peek(msv_mailbox *mailbox) {
    if (mailbox->holds_letter)
        return mailbox->inbox;
    /* Posted here and not on consuming, which would delay a reply. */
    if (!mailbox->arrival.active)
        msv_net_receive(mailbox->net, MSV_ANY, MSV_NET_PACKET, &mailbox->inbox->packet,
                        sizeof(msv_packet) + MSV_LETTER_CAPACITY, &mailbox->arrival);
    mailbox->holds_letter = msv_net_test(&mailbox->arrival);
    return mailbox->holds_letter ? mailbox->inbox : NULL;
}

/* Takes the receive back from MPI, until the next peek. */
static inline void msv_mailbox_pause(msv_mailbox *mailbox) {
    mailbox->holds_letter |= !msv_net_cancel(&mailbox->arrival);
}

static inline void msv_mailbox_consume(msv_mailbox *mailbox) {
    mailbox->holds_letter = false;
    mailbox->received++;
}

#endif
