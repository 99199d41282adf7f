#include "transport/outbox.h"

#include <sched.h>

static const double settling = 0.01;

typedef struct msv_outgoing {
    msv_list in_flight;
    msv_net_request request;
    size_t bytes;
    _Alignas(max_align_t) char message[];
} msv_outgoing;

bool msv_outbox_open(msv_outbox *outbox, const msv_net *net, msv_pool *pool) {
    *outbox = (msv_outbox){.net = net,
                           .pool = pool,
                           .spare = msv_allocate_aligned(sizeof(msv_outgoing) + MSV_OUTBOX_CAPACITY, 1)};
    msv_list_init(&outbox->in_flight);
    return outbox->spare;
}

/* Only after an error is anything still in flight, and then MPI may yet read it. */
void msv_outbox_close(msv_outbox *outbox) {
    if (outbox->spare && !outbox->spare_is_busy)
        msv_free(outbox->spare);
    outbox->spare = NULL;
    msv_list_init(&outbox->in_flight);
}

bool msv_outbox_reap(msv_outbox *outbox) {
    while (!msv_list_empty(&outbox->in_flight)) {
        msv_outgoing *first = MSV_CONTAINER(outbox->in_flight.next, msv_outgoing, in_flight);
        if (!msv_net_test(&first->request))
            return false;
        msv_list_remove(&first->in_flight);
        if (first == outbox->spare)
            outbox->spare_is_busy = false;
        else
            msv_pool_give(outbox->pool, first, first->bytes);
    }
    outbox->is_stalled = false;
    return true;
}

char *msv_outbox_reserve(msv_outbox *outbox, size_t bytes) {
    MSV_ASSERT(bytes <= MSV_OUTBOX_CAPACITY);
    /* One that is not done goes to the back, so that an absent peer holds up no other's copies. */
    if (outbox->spare_is_busy && !msv_outbox_reap(outbox)) {
        msv_list *first = outbox->in_flight.next;
        msv_list_remove(first);
        msv_list_append(&outbox->in_flight, first);
    }
    bytes += sizeof(msv_outgoing) + (bytes < MSV_OUTBOX_CAPACITY);
    outbox->reserved = outbox->spare_is_busy ? msv_pool_take(outbox->pool, bytes) : outbox->spare;
    if (!outbox->reserved)
        return NULL;
    outbox->spare_is_busy = true;
    outbox->reserved->bytes = bytes;
    return outbox->reserved->message;
}

void msv_outbox_send(msv_outbox *outbox, int peer, int tag, size_t bytes, bool synchronous) {
    msv_outgoing *sent = outbox->reserved;
    (synchronous ? msv_net_send_synchronously : msv_net_send)(outbox->net, peer, tag, sent->message, bytes,
                                                              &sent->request);
    msv_list_append(&outbox->in_flight, &sent->in_flight);
}

void msv_outbox_settle(msv_outbox *outbox, bool yields) {
    if (outbox->is_stalled || msv_outbox_reap(outbox))
        return;
    const double end = msv_time() + settling;
    while (!msv_outbox_reap(outbox) && !outbox->is_stalled) {
        outbox->is_stalled = msv_time() > end;
        if (yields)
            (void)sched_yield();
    }
}
