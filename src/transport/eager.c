#include "transport/eager.h"

#include "base/compiler.h"
#include "base/memory.h"

static msv_eager_message *new_message(void) {
    msv_eager_message *message = msv_allocate_aligned(sizeof *message, MSV_LINE);
    if (message)
        message->next_spare = NULL;
    return message;
}

bool msv_eager_open(msv_eager_queue *eager, const msv_net *net) {
    *eager = (msv_eager_queue){.net = net, .inbox = new_message(), .spares = new_message()};
    return eager->inbox && eager->spares;
}

void msv_eager_close(msv_eager_queue *eager) {
    msv_net_cancel(&eager->arrival);
    msv_free(eager->inbox);
    while (eager->spares) {
        msv_eager_message *message = eager->spares;
        eager->spares = message->next_spare;
        msv_free(message);
    }
    *eager = (msv_eager_queue){0};
}

char *msv_outbox_reserve(msv_eager_queue *eager, msv_outbox *outbox) {
    if (!msv_outbox_idle(eager, outbox))
        return NULL;
    /* Without memory for another message, one that is under way will come back. */
    if (!eager->spares)
        eager->spares = new_message();
    return eager->spares ? eager->spares->payload : NULL;
}

void msv_outbox_commit(msv_eager_queue *eager, msv_outbox *outbox, int peer, const msv_packet *packet,
                       bool synchronous) {
    msv_eager_message *message = eager->spares;
    eager->spares = message->next_spare;
    message->packet = msv_packet_copy(packet);
    message->packet.source = eager->net->rank;
    outbox->message = message;
    outbox->sent++;
    (synchronous ? msv_net_send_synchronously
                 : msv_net_send)(eager->net, peer, MSV_NET_PACKET, &message->packet,
                                 sizeof *packet + packet->length, &outbox->departure);
}
