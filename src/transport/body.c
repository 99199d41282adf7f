#include "transport/body.h"

bool msv_body_is_staged(const msv_region *region, size_t bytes, size_t piece) {
    if (!region->layout)
        return false;
    const msv_even_runs runs = msv_layout_even_runs(region->layout);
    return runs.bytes < msv_net_long_run() || runs.count * runs.bytes != bytes || bytes > piece;
}

static bool goes_as_runs(const msv_body *body) {
    return body->region->layout && !msv_body_is_staged(body->region, body->bytes, body->piece);
}

static bool move_as_runs(msv_body *body, const msv_net *net, int peer, bool sends) {
    if (!body->started) {
        const msv_even_runs runs = msv_layout_even_runs(body->region->layout);
        msv_net_move_runs(net, peer, sends, body->region->base, &runs, body->requests);
        body->started = 1;
    }
    return msv_net_done(body->requests);
}

static size_t piece_bytes(const msv_body *body, size_t index) {
    return msv_min_size(body->piece, body->bytes - index * body->piece);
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
    if (goes_as_runs(body))
        return move_as_runs(body, net, peer, true);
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
    if (goes_as_runs(body))
        return move_as_runs(body, net, peer, false);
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
