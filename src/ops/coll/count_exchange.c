#include "ops/coll/count_exchange.h"

#include "ops/coll/engine.h"
#include "ops/coll/steps.h"

/* A rank's part of the handshake has one for each other rank, and then as much of the data as fits. */
typedef struct notice {
    size_t bytes;
    msv_type_code type;
    uint32_t start; /* of the data, within the part; 0 if it follows as a message */
} notice;

typedef struct swap {
    msv_coll handshake;
    msv_transfer *sends;
} swap;

static size_t notice_bytes(const msv_comm *comm) {
    return (size_t)(comm->size - 1) * sizeof(notice);
}

/* Gives the length of the part. Without one to write, it only measures. */
MSV_INLINE size_t write_part(const msv_comm *comm, msv_transfer *sends, char *part) {
    size_t length = notice_bytes(comm);
    for (int rank = 0; rank < comm->size; rank++) {
        msv_region *data = &sends[rank].data.region;
        if (rank == comm->rank)
            continue;
        const size_t bytes = data->bytes;
        const bool fits = bytes <= comm->carried_from_all - length;
        if (part)
            ((notice *)(void *)part)[rank - (rank > comm->rank)] =
                (notice){bytes, msv_type_encode(data->type), fits ? (uint32_t)length : 0};
        if (part && fits) {
            msv_region_read(data, 0, part + length, bytes);
            data->bytes = 0;
        }
        length += fits ? bytes : 0;
    }
    return length;
}

static bool step(msv_coll *handshake) {
    if (handshake->phase == MSV_PHASE_QUEUED) {
        const msv_call *call = handshake->request.call;
        msv_transfer *sends = MSV_CONTAINER(handshake, swap, handshake)->sends;
        msv_coll_sign(handshake, MSV_ALLTOALLV, -1);
        handshake->phase = MSV_PHASE_HANDSHAKE;
        const size_t length = call->error ? 0 : write_part(call->comm, sends, NULL);
        char *part = msv_handshake_begin(call->comm, &handshake->handshake, length);
        if (length)
            (void)write_part(call->comm, sends, part);
        msv_coll_post(handshake, 0, length, NULL);
    }
    return msv_coll_poll(handshake) != MSV_PENDING;
}

static void swap_notices(msv_call *call, msv_transfer *sends, msv_offer *offers) {
    const msv_comm *comm = call->comm;
    swap state;
    state.handshake.request.call = call;
    state.sends = sends;
    msv_coll_init(&state.handshake, step, true);
    msv_coll_block(&state.handshake);
    for (int rank = 0; !call->error && rank < comm->size; rank++) {
        if (rank == comm->rank) {
            offers[rank] = (msv_offer){.bytes = sends[rank].data.region.bytes};
            continue;
        }
        const char *part = msv_handshake_part(comm, rank).data;
        const notice *mine = (const notice *)(const void *)part + comm->rank - (comm->rank > rank);
        offers[rank] = (msv_offer){mine->bytes, mine->start ? part + mine->start : NULL, mine->type};
    }
}

static void swap_sizes(msv_workspace *work, const msv_transfer *sends, msv_offer *offers) {
    msv_call *call = work->call;
    const size_t ranks = (size_t)call->comm->size;
    size_t *sizes = msv_workspace_take(work, 2 * ranks, sizeof *sizes);
    if (call->comm->direct && !msv_synchronize(call))
        return;
    if (!sizes || call->error) {
        msv_move_run(call, MSV_ALLTOALL, MSV_NONE, MSV_NONE, NULL);
        return;
    }
    for (size_t i = 0; i < ranks; i++)
        sizes[i] = sends[i].data.region.bytes;
    msv_move_run(call, MSV_ALLTOALL, msv_span(sizes, ranks), msv_span(sizes + ranks, ranks), NULL);
    for (size_t i = 0; !call->error && i < ranks; i++)
        offers[i] = (msv_offer){.bytes = sizes[ranks + i]};
}

const msv_offer *msv_offers_swap(msv_workspace *work, msv_transfer *sends) {
    msv_call *call = work->call;
    const msv_comm *comm = call->comm;
    msv_offer *offers = msv_workspace_take(work, (size_t)comm->size, sizeof *offers);
    if (!comm->direct && notice_bytes(comm) <= comm->carried_from_all)
        swap_notices(call, sends, offers);
    else
        swap_sizes(work, sends, offers);
    return call->error ? NULL : offers;
}
