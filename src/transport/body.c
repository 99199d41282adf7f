#include "transport/body.h"

static size_t piece_bytes(const msv_body *body, size_t index) {
    return msv_least(body->piece, body->bytes - index * body->piece);
}

static char *piece_memory(const msv_body *body, size_t index) {
    if (body->region->layout)
        return body->staging + index % MSV_BODY_WINDOW * body->piece;
    return body->region->base + body->offset + index * body->piece;
}

static bool may_start(const msv_body *body) {
    return body->started * body->piece < body->bytes && body->started - body->finished < MSV_BODY_WINDOW;
}

static bool oldest_is_done(msv_body *body) {
    return body->finished < body->started && msv_net_done(&body->requests[body->finished % MSV_BODY_WINDOW]);
}

bool msv_body_send(msv_body *body, const msv_net *net, int peer) {
    for (;;) {
        if (oldest_is_done(body)) {
            body->finished++;
            continue;
        }
        if (!may_start(body))
            return body->finished == body->started;
        const size_t index = body->started++;
        char *memory = piece_memory(body, index);
        if (body->region->layout)
            msv_region_read(body->region, body->offset + index * body->piece, memory,
                            piece_bytes(body, index));
        msv_net_send(net, peer, MSV_NET_BODY, memory, piece_bytes(body, index),
                     &body->requests[index % MSV_BODY_WINDOW]);
    }
}

bool msv_body_receive(msv_body *body, const msv_net *net, int peer) {
    for (;;) {
        for (; may_start(body); body->started++)
            msv_net_receive(net, peer, MSV_NET_BODY, piece_memory(body, body->started),
                            piece_bytes(body, body->started),
                            &body->requests[body->started % MSV_BODY_WINDOW]);
        if (!oldest_is_done(body))
            return body->finished == body->started;
        const size_t index = body->finished++;
        if (body->region->layout)
            msv_region_write(body->region, body->offset + index * body->piece, piece_memory(body, index),
                             piece_bytes(body, index));
    }
}
