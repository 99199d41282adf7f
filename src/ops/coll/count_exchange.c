#include "ops/coll/count_exchange.h"

#include "ops/coll/steps.h"
#include "ops/p2p/transfer.h"
#include "transport/frame.h"

#include <stdlib.h>

/* ---- In the handshake ---- */

/* A rank's part has one for each share but its own, and then the data that fits. */
typedef struct notice {
    size_t bytes;
    int rank;
    msv_type_code type;
    uint32_t count; /* of the list */
    uint32_t start; /* of the data, within the part; 0 if it follows as a message */
} notice;

typedef struct exchange {
    const msv_load *load;
    msv_type type;
    bool lists;
    size_t own; /* bytes of this rank's share for itself */
} exchange;

/* Gives the length of the part. Without one to write, it only measures. */
MSV_INLINE size_t write_part(const msv_comm *comm, const msv_load *load, size_t count, char *part) {
    notice *next = (notice *)(void *)part;
    size_t length = count * sizeof *next;
    for (size_t i = 0, offset = 0; i < load->shares.count; offset += load->shares.list[i++].bytes) {
        msv_share *share = &load->shares.list[i];
        if (share->rank == comm->rank)
            continue;
        const bool fits = share->bytes <= comm->carried_from_all - length;
        if (part) {
            const msv_region data = msv_load_share(load, i, offset);
            *next++ = (notice){share->bytes, share->rank, msv_type_encode(data.type), (uint32_t)count,
                               fits ? (uint32_t)length : 0};
            share->carried = fits ? part + length : NULL;
            if (fits)
                msv_region_read(&data, 0, part + length, share->bytes);
        }
        length += fits ? share->bytes : 0;
    }
    return length;
}

/* Between nodes, each share is a frame for its rank. The data follows, if it fits. */
typedef struct framed_notice {
    size_t bytes;
    msv_type_code type;
} framed_notice;

static size_t write_frames(const msv_comm *comm, const msv_load *load, size_t count, char *end) {
    size_t length = count * msv_frame_size(sizeof(framed_notice));
    for (size_t i = 0, offset = 0; i < load->shares.count; offset += load->shares.list[i++].bytes) {
        msv_share *share = &load->shares.list[i];
        if (share->rank == comm->rank)
            continue;
        const size_t padded = msv_round_up(share->bytes, sizeof(msv_frame));
        const size_t carried = padded <= comm->carried_from_all - length ? share->bytes : 0;
        length += carried ? padded : 0;
        if (!end)
            continue;
        const msv_region data = msv_load_share(load, i, offset);
        framed_notice *head =
            (void *)msv_frame_add(&end, comm->rank, share->rank, sizeof *head + carried, false);
        *head = (framed_notice){share->bytes, msv_type_encode(data.type)};
        share->carried = carried ? (const char *)(head + 1) : NULL;
        if (carried)
            msv_region_read(&data, 0, head + 1, carried);
    }
    return length;
}

MSV_INLINE size_t write_shares(const msv_comm *comm, const msv_load *load, size_t count, char *part) {
    return MSV_UNLIKELY(comm->spans) ? write_frames(comm, load, count, part)
                                     : write_part(comm, load, count, part);
}

MSV_INLINE void post(msv_coll *coll, exchange *x) {
    const msv_call *call = coll->request.call;
    msv_comm *comm = call->comm;
    const msv_shares shares = x->load->shares;
    msv_coll_sign(coll, MSV_ALLTOALLV, -1);
    coll->signature.type = msv_type_encode(x->type);
    for (size_t i = 0; !call->error && i < shares.count; i++)
        x->own += shares.list[i].rank == comm->rank ? shares.list[i].bytes : 0;
    const size_t count = shares.count - (x->own > 0);
    _Static_assert(sizeof(notice) == sizeof(msv_frame) + sizeof(framed_notice), "both take the same room");
    const bool lists = x->lists && !call->error && count * sizeof(notice) <= comm->carried_from_all;
    const size_t length = lists ? write_shares(comm, x->load, count, NULL) : 0;
    char *part = msv_handshake_begin(comm, &coll->handshake, length);
    coll->handshake.is_framed = true;
    if (length)
        (void)write_shares(comm, x->load, count, part);
    msv_coll_post(coll, lists ? 0 : MSV_RECORD_NO_COUNTS, length, NULL);
}

static void post_queued(msv_coll *coll) {
    post(coll, coll->owner);
}

MSV_INLINE void read_notices(const msv_comm *comm, size_t own, msv_shares *arrived) {
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank) {
            msv_shares_add(arrived, rank, own);
            continue;
        }
        const msv_contribution part = msv_handshake_part(comm, rank);
        const notice *found = (const notice *)(const void *)part.data;
        for (size_t left = part.bytes ? found->count : 0; left > 1; left -= left / 2)
            found += found[left / 2].rank <= comm->rank ? left / 2 : 0;
        if (part.bytes && found->rank == comm->rank)
            arrived->list[arrived->count++] =
                (msv_share){rank, found->bytes, found->start ? part.data + found->start : NULL, found->type};
    }
}

static void read_frames(msv_workspace *work, size_t own, bool has_room, msv_shares *arrived) {
    const msv_comm *comm = work->call->comm;
    size_t count = 1;
    for (int rank = 0; !has_room && rank < comm->size; rank++)
        count += msv_handshake_part(comm, rank).bytes > 0;
    if (!has_room)
        arrived->list = msv_workspace_take(work, count, sizeof *arrived->list);
    for (int rank = 0; arrived->list && rank < comm->size; rank++) {
        const msv_contribution part = msv_handshake_part(comm, rank);
        const framed_notice *head = (const void *)part.data;
        if (rank == comm->rank)
            msv_shares_add(arrived, rank, own);
        else if (part.bytes)
            arrived->list[arrived->count++] = (msv_share){
                rank, head->bytes, part.bytes > sizeof *head ? (const char *)(head + 1) : NULL, head->type};
    }
}

/* ---- By all-to-all ---- */

static void count_by_alltoall(msv_call *call, msv_shares sent, size_t *table, msv_shares *arrived) {
    const size_t ranks = (size_t)call->comm->size;
    memset(table, 0, ranks * sizeof *table);
    for (size_t i = 0; i < sent.count; i++)
        table[sent.list[i].rank] = sent.list[i].bytes;
    msv_move_run(call, MSV_ALLTOALL, msv_span(table, ranks), msv_span(table + ranks, ranks), NULL);
    for (size_t rank = 0; !call->error && rank < ranks; rank++)
        msv_shares_add(arrived, (int)rank, table[ranks + rank]);
}

/* ---- By non-blocking consensus (NBX; Hoefler, Siebert and Lumsdaine). A rank sends its counts
 * synchronously, takes whichever come, and joins a non-blocking barrier once its own are matched. When that
 * ends, all have been. The handshake before it keeps one exchange's counts from the next, so the tag never
 * changes. ---- */

typedef msv_vec(msv_share) senders;

static void keep(msv_call *call, senders *heard, int rank, size_t bytes) {
    if (msv_vec_make_room(heard, sizeof *heard->data, heard->len + 1))
        heard->data[heard->len++] = (msv_share){.rank = rank, .bytes = bytes};
    else
        msv_call_out_of_memory(call, (heard->len + 1) * sizeof *heard->data);
}

/* A receive is always posted, so that the wait is an ordinary one. */
static void listen_until(msv_call *call, msv_request *done, senders *heard) {
    for (;;) {
        size_t bytes = 0;
        msv_request listening = {&msv_counting_request, call, 0};
        msv_transfer count;
        msv_transfer_init(&count, call, &listening.pending, MSV_ANY, MSV_TAG_CONSENSUS);
        count.data.region = msv_region_of(&bytes, sizeof bytes, MSV_BYTE_TYPE);
        msv_transfer_receive(&count);
        msv_await_many(call, (msv_request *[]){&listening, done}, 2, MSV_AWAIT_ANY);
        if (listening.pending && msv_transfer_cancel(&count))
            return;
        msv_await(call, &listening);
        keep(call, heard, count.peer, bytes);
    }
}

static int by_rank(const void *a, const void *b) {
    return ((const msv_share *)a)->rank - ((const msv_share *)b)->rank;
}

static void count_by_consensus(msv_workspace *work, msv_shares sent, msv_transfer *sends,
                               msv_shares *arrived) {
    msv_call *call = work->call;
    senders heard = {0};
    msv_request sending = {&msv_counting_request, call, 0};
    for (size_t i = 0; i < sent.count; i++) {
        msv_transfer_init(&sends[i], call, &sending.pending, sent.list[i].rank, MSV_TAG_CONSENSUS);
        sends[i].data.region = msv_region_of(&sent.list[i].bytes, sizeof(size_t), MSV_BYTE_TYPE);
        if (sent.list[i].rank == call->comm->rank)
            keep(call, &heard, sent.list[i].rank, sent.list[i].bytes);
        else
            msv_transfer_send(&sends[i], true);
    }
    listen_until(call, &sending, &heard);

    /* An error that arises meanwhile is told afterwards, so the barrier has a call of its own. */
    msv_call closing = {.comm = call->comm, .name = call->name, .site = call->site};
    msv_coll barrier;
    msv_coll_init(&barrier, &closing, &msv_sync_algorithm, (msv_coll_args){.operation = MSV_SYNC}, true);
    msv_coll_launch(&barrier, &msv_coll_kind);
    listen_until(call, &barrier.request, &heard);

    *arrived = (msv_shares){msv_workspace_take(work, heard.len, sizeof *heard.data), 0};
    if (arrived->list && heard.len) {
        arrived->count = heard.len;
        qsort(memcpy(arrived->list, heard.data, heard.len * sizeof *heard.data), heard.len,
              sizeof *heard.data, by_rank);
    }
    msv_free(heard.data);
}

bool msv_count_exchange(msv_workspace *work, const msv_load *load, msv_type type, bool is_dense,
                        msv_shares *arrived) {
    static const msv_algorithm algorithm = {.post = post_queued};
    msv_call *call = work->call;
    const size_t ranks = is_dense ? (size_t)call->comm->size : 0;
    /* Memory is taken before the handshake, which tells the other ranks of a failure. */
    *arrived = (msv_shares){msv_workspace_take(work, ranks, sizeof(msv_share)), 0};
    size_t *table = msv_workspace_take(work, ranks, 2 * sizeof *table);
    msv_transfer *sends = msv_workspace_take(work, is_dense ? 0 : load->shares.count, sizeof *sends);
    if (call->abandoned)
        return false;
    exchange x = {load, type, !call->comm->direct && (is_dense || call->comm->settings.dense_ranks), 0};
    msv_coll coll;
    msv_coll_init(&coll, call, &algorithm, (msv_coll_args){.operation = MSV_ALLTOALLV}, true);
    coll.owner = &x;
    MSV_COLL_RUN(&coll, post(&coll, &x), (void)0);
    if (MSV_UNLIKELY(call->error || !arrived->list || !table || !sends))
        return false;
    if (MSV_LIKELY(!(coll.handshake.flags & MSV_RECORD_NO_COUNTS))) {
        if (MSV_UNLIKELY(call->comm->spans))
            read_frames(work, x.own, is_dense, arrived);
        else
            read_notices(call->comm, x.own, arrived);
    } else {
        for (size_t i = 0; i < load->shares.count; i++)
            load->shares.list[i].carried = NULL;
        if (is_dense)
            count_by_alltoall(call, load->shares, table, arrived);
        else
            count_by_consensus(work, load->shares, sends, arrived);
    }
    return coll.handshake.flags & MSV_RECORD_RETURNS;
}
