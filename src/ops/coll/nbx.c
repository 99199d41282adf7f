/* Non-blocking consensus (Hoefler, Siebert and Lumsdaine): a rank sends its notes synchronously, takes
 * whichever come, and joins a non-blocking barrier once its own are matched. When that ends, all have been.
 * The handshake before it keeps one exchange's notes from the next, so the tag never changes. */
#include "pattern/sparse.h"

#include "ops/coll/engine.h"

typedef msv_vec(msv_ranked) senders; /* with the size of each one's share as the index */

static void keep(msv_call *call, senders *heard, int rank, size_t bytes) {
    if (msv_vec_make_room(heard, sizeof(msv_ranked), heard->len + 1))
        heard->data[heard->len++] = (msv_ranked){rank, bytes};
    else
        msv_call_out_of_memory(call, (heard->len + 1) * sizeof(msv_ranked));
}

/* A receive is always posted, so that the wait is an ordinary one. */
static void listen_until(msv_call *call, msv_request *done, senders *heard) {
    for (;;) {
        size_t bytes = 0;
        msv_request listening = {&msv_counting_request, call, 0};
        msv_transfer note;
        msv_transfer_init(&note, call, &listening.pending, MSV_ANY, MSV_TAG_CONSENSUS);
        note.data.region = msv_region_of(&bytes, sizeof bytes, MSV_BYTE_TYPE);
        msv_transfer_receive(&note);
        msv_await_many(call, (msv_request *[]){&listening, done}, 2, MSV_AWAIT_ANY);
        if (listening.pending && msv_transfer_cancel(&note))
            return;
        msv_await(call, &listening);
        keep(call, heard, note.peer, bytes);
    }
}

void msv_shares_by_consensus(msv_workspace *work, msv_shares sent, msv_transfer *notes, msv_shares *arrived) {
    msv_call *call = work->call;
    senders heard = {0};
    msv_request sending = {&msv_counting_request, call, 0};
    for (size_t i = 0; i < sent.count; i++) {
        const msv_share *share = &sent.list[i];
        if (share->rank == call->comm->rank) {
            keep(call, &heard, share->rank, share->bytes);
            continue;
        }
        msv_transfer_init(&notes[i], call, &sending.pending, share->rank, MSV_TAG_CONSENSUS);
        notes[i].data.region = msv_region_of(&share->bytes, sizeof share->bytes, MSV_BYTE_TYPE);
        msv_transfer_send(&notes[i], true);
    }
    listen_until(call, &sending, &heard);

    /* An error that arises meanwhile is told afterwards, so the barrier has a call of its own. */
    msv_call closing = {.comm = call->comm, .name = call->name, .site = call->site};
    msv_coll barrier;
    msv_meeting_init(&barrier, &closing);
    msv_coll_launch(&barrier);
    listen_until(call, &barrier.request, &heard);

    msv_ranked_sort(heard.data, heard.len);
    *arrived = (msv_shares){msv_workspace_take(work, heard.len, sizeof(msv_share)), 0};
    for (size_t i = 0; arrived->list && i < heard.len; i++)
        msv_shares_add(arrived, heard.data[i].rank, heard.data[i].index);
    msv_free(heard.data);
}
