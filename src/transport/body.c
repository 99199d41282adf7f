#include "transport/body.h"

#include "base/error.h"

#include <stdlib.h>
#include <sys/mman.h>

static bool is_staged(const msv_region *region, size_t bytes, size_t piece) {
    if (!region || !region->layout)
        return false;
    const msv_even_runs runs = msv_layout_even_runs(region->layout);
    return runs.bytes < msv_net_long_run() || runs.count * runs.bytes != bytes || bytes > piece;
}

size_t msv_body_piece(const msv_region *region, size_t bytes, size_t max_piece, bool at_once) {
    if (!is_staged(region, bytes, max_piece))
        return max_piece;
    const size_t share = msv_round_up(bytes / MSV_BODY_WINDOW + 1, MSV_BODY_STAGED_PIECE);
    return msv_min_size(max_piece, at_once ? share : MSV_BODY_STAGED_PIECE);
}

size_t msv_body_staging(const msv_body *body) {
    const size_t piece = body->terms.piece;
    return is_staged(body->region, body->bytes, piece) ? msv_min_size(body->bytes, body->window * piece) : 0;
}

static size_t piece_bytes(const msv_body *body, size_t index) {
    return msv_min_size(body->terms.piece, body->bytes - index * body->terms.piece);
}

static char *piece_memory(const msv_body *body, size_t index) {
    if (body->staging)
        return body->staging + index % body->window * body->terms.piece;
    return body->region->base + body->offset + index * body->terms.piece;
}

static bool may_start(const msv_body *body) {
    return body->started * body->terms.piece < body->bytes && body->started - body->finished < body->window;
}

static bool oldest_is_done(msv_body *body) {
    return body->finished < body->started && msv_net_done(&body->requests[body->finished % body->window]);
}

static void start_piece(msv_body *body, const msv_net *net, int peer, bool sends) {
    const size_t index = body->started++;
    const size_t bytes = piece_bytes(body, index);
    msv_net_request *request = &body->requests[index % body->window];
    MSV_ASSERT(body->staging || body->region);
    if (!body->staging && body->region->layout) {
        const msv_even_runs runs = msv_layout_even_runs(body->region->layout);
        msv_net_move_runs(net, peer, body->terms.tag, sends, body->region->base, &runs, request);
        return;
    }
    char *memory = piece_memory(body, index);
    if (sends && body->staging)
        msv_region_read(body->region, body->offset + index * body->terms.piece, memory, bytes);
    if (sends)
        msv_net_send_synchronously(net, peer, body->terms.tag, memory, bytes, request);
    else
        msv_net_receive(net, peer, body->terms.tag, memory, bytes, request);
}

bool msv_body_send(msv_body *body, const msv_net *net, int peer) {
    for (;; body->finished++) {
        while (may_start(body))
            start_piece(body, net, peer, true);
        if (!oldest_is_done(body))
            return body->finished == body->started;
    }
}

/* MPI cannot drop a message. The memory for that is not the program's allocator's, which may be the cause. */
static void map_sink(msv_body *body) {
    body->window = 1;
    body->staging =
        mmap(NULL, piece_bytes(body, 0), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (body->staging == MAP_FAILED) {
        msv_report("missive: out of memory even to drop a message");
        msv_end_job(EXIT_FAILURE);
    }
}

void msv_body_post(msv_body *body, const msv_net *net, int peer) {
    if (!body->region && !body->staging)
        map_sink(body);
    while (may_start(body))
        start_piece(body, net, peer, false);
}

bool msv_body_receive(msv_body *body, const msv_net *net, int peer) {
    for (msv_body_post(body, net, peer); oldest_is_done(body); msv_body_post(body, net, peer)) {
        const size_t index = body->finished++;
        if (body->region && body->staging)
            msv_region_write(body->region, body->offset + index * body->terms.piece,
                             piece_memory(body, index), piece_bytes(body, index));
    }
    if (body->finished < body->started)
        return false;
    if (!body->region)
        (void)munmap(body->staging, piece_bytes(body, 0));
    return true;
}
