#include "transport/mailbox.h"

#include "base/compiler.h"
#include "base/memory.h"

static msv_letter *new_letter(void) {
    msv_letter *letter = msv_allocate_aligned(sizeof *letter, MSV_LINE);
    if (letter)
        letter->next_spare = NULL;
    return letter;
}

bool msv_mailbox_open(msv_mailbox *mailbox, const msv_net *net) {
    *mailbox = (msv_mailbox){.net = net, .inbox = new_letter(), .spares = new_letter()};
    return mailbox->inbox && mailbox->spares;
}

void msv_mailbox_close(msv_mailbox *mailbox) {
    msv_net_cancel(&mailbox->arrival);
    msv_free(mailbox->inbox);
    while (mailbox->spares) {
        msv_letter *letter = mailbox->spares;
        mailbox->spares = letter->next_spare;
        msv_free(letter);
    }
    *mailbox = (msv_mailbox){0};
}

char *msv_outbox_reserve(msv_mailbox *mailbox, msv_outbox *outbox) {
    if (!msv_outbox_idle(mailbox, outbox))
        return NULL;
    /* Without memory for another letter, one that is under way will come back. */
    if (!mailbox->spares)
        mailbox->spares = new_letter();
    return mailbox->spares ? mailbox->spares->payload : NULL;
}

void msv_outbox_commit(msv_mailbox *mailbox, msv_outbox *outbox, int peer, const msv_packet *packet) {
    msv_letter *letter = mailbox->spares;
    mailbox->spares = letter->next_spare;
    msv_packet_copy(&letter->packet, packet);
    letter->packet.source = mailbox->net->rank;
    outbox->letter = letter;
    outbox->sent++;
    msv_net_send(mailbox->net, peer, MSV_NET_PACKET, &letter->packet, sizeof *packet + packet->length,
                 &outbox->departure);
}
