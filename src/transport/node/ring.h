/* Packets between two processes on a node. Each direction has a ring of one-line headers in the sender's
 * arena. A payload lies in its header's line, in the ring's own data area, or in chunks of the pool that
 * all rings share. The ring alone is enough to make progress, so a peer that holds chunks blocks no other.
 *
 * Each ring starts small, and moves to a larger place while it is in use. */
#ifndef MSV_TRANSPORT_NODE_RING_H
#define MSV_TRANSPORT_NODE_RING_H

#include "base/host/cpu.h"
#include "transport/node/arena.h"
#include "transport/packet.h"

enum {
    MSV_RING_INLINE = 32,
    MSV_RING_HEADERS = 256,
    MSV_RING_AHEAD = 6,
    MSV_SMALL_RING = 1024,
    MSV_RING_MIN_PIECE = 256,
    MSV_RING_MAX_EXPECTED = 512,
    MSV_RING_MAX_PIECE = 60 << 10
};

typedef struct msv_ring_header {
    _Alignas(MSV_LINE) _Atomic uint32_t sequence; /* written last */
    msv_packet packet;
    union {
        char inline_data[MSV_RING_INLINE];
        uint32_t offset; /* of a longer payload, in the sender's arena */
    };
} msv_ring_header;

_Static_assert(sizeof(msv_ring_header) == MSV_LINE, "a header is one line");

/* The receiver writes both. They open the small ring, and stay there. */
typedef struct msv_ring_counters {
    _Alignas(MSV_LINE_PAIR) _Atomic uint32_t consumed;
    _Atomic uint32_t freed; /* credit that it has given back */
} msv_ring_counters;

typedef struct msv_ring {
    msv_ring_counters *in; /* NULL until connected */
    const msv_ring_header *in_headers;
    uint32_t in_mask, heard;
    msv_shared *peer;
    uint32_t expected, expected_bytes; /* a guess at the next payload: it follows the last, and is as long */
    uint32_t index, index_at_peer;     /* among each process's rings */
    bool is_watched;

    msv_ring_counters *out;
    msv_ring_header *out_headers;
    uint32_t out_mask, sent, reclaimed;
    uint32_t laps; /* since it last tried to grow */
    char *data;
    size_t data_bytes, data_head, data_free;
    uint32_t chunks; /* that it holds, a bit each */
    msv_list holding_chunks;
    msv_arena *arena;
    uint64_t units, units_left; /* of ring space: where it lies, and where the peer may still read */
    bool is_moving;
    uint32_t moved_at, swept_at;
    msv_list holding_units;
    msv_arena_address peer_address;
    struct msv_ring_hold {
        uint32_t data_bytes, chunks;
    } holds[MSV_RING_HEADERS]; /* what each unconsumed packet keeps from being reused */
} msv_ring;

/* Maps the peer and makes the outgoing half. Space is kept for the small rings of `max_peers`. */
bool msv_ring_open(msv_ring *ring, msv_arena *arena, const msv_arena_address *peer, size_t max_peers,
                   uint32_t first_sequence);
/* Finds the incoming half, once the peer has opened its ring. */
void msv_ring_connect(msv_ring *ring);
void msv_ring_close(msv_ring *ring);

MSV_INLINE struct msv_ring_hold *msv_ring_hold(msv_ring *ring, uint32_t packet) {
    return &ring->holds[packet % MSV_RING_HEADERS];
}

MSV_INLINE char *msv_ring_reserve_inline(msv_ring *ring) {
    *msv_ring_hold(ring, ring->sent) = (struct msv_ring_hold){0};
    return ring->out_headers[ring->sent & ring->out_mask].inline_data;
}

char *msv_ring_reserve_slowly(msv_ring *ring, size_t *bytes);

/* Where to write the next payload, or NULL if that has to wait. `*bytes` may come back
 * smaller, but not below MSV_RING_MIN_PIECE. A commit must follow. */
MSV_INLINE char *msv_ring_reserve(msv_ring *ring, size_t *bytes) {
    if (*bytes > MSV_RING_INLINE || ring->sent - ring->reclaimed >= ring->out_mask)
        return msv_ring_reserve_slowly(ring, bytes);
    return msv_ring_reserve_inline(ring);
}

MSV_INLINE void msv_ring_commit(msv_ring *ring, const msv_packet *packet, const char *payload) {
    msv_ring_header *header = &ring->out_headers[ring->sent & ring->out_mask];
    MSV_ASSERT(ring->sent - ring->reclaimed <= ring->out_mask);
    if (packet->length > MSV_RING_INLINE)
        header->offset = (uint32_t)(payload - (const char *)ring->arena->shared);
    header->packet = msv_packet_copy(packet);
    atomic_store_explicit(&header->sequence, ++ring->sent, memory_order_release);
    msv_doorbell_announce(&ring->peer->doorbell, ring->index_at_peer);
    /* For a burst: far enough ahead that the receiver is not yet looking at it. */
    msv_cpu_own_line(&ring->out_headers[(ring->sent + MSV_RING_AHEAD) & ring->out_mask]);
}

/* For a packet of kind MSV_PACKET_MOVE, which is then consumed as any other. */
static inline void msv_ring_follow(msv_ring *ring, const msv_packet *move) {
    ring->in_headers = (const msv_ring_header *)(const void *)((const char *)ring->peer + move->site);
    ring->in_mask = (uint32_t)move->tag - 1;
}

static inline bool msv_ring_has_unread(const msv_ring *ring) {
    return MSV_HINT(ring->out->consumed) != ring->sent;
}

/* The next packet, which stays until it is consumed; or NULL. */
MSV_INLINE const msv_ring_header *msv_ring_peek(const msv_ring *ring) {
    const msv_ring_header *header = &ring->in_headers[ring->heard & ring->in_mask];
    return atomic_load_explicit(&header->sequence, memory_order_acquire) == ring->heard + 1 ? header : NULL;
}

/* For a rank that waits on this ring. A short payload then comes beside its header, and not a trip later. */
MSV_INLINE void msv_ring_expect(const msv_ring *ring) {
    for (uint32_t at = 0; at < ring->expected_bytes; at += MSV_LINE)
        __builtin_prefetch((const char *)ring->peer + ring->expected + at);
}

/* In a burst, so that the misses of its headers overlap. */
MSV_INLINE void msv_ring_look_ahead(const msv_ring *ring) {
    __builtin_prefetch(&ring->in_headers[(ring->heard + 2) & ring->in_mask]);
    __builtin_prefetch(&ring->in_headers[(ring->heard + 3) & ring->in_mask]);
}

MSV_INLINE const char *msv_ring_payload(const msv_ring *ring, const msv_ring_header *header) {
    return header->packet.length > MSV_RING_INLINE ? (const char *)ring->peer + header->offset
                                                   : header->inline_data;
}

MSV_INLINE void msv_ring_consume(msv_ring *ring, const msv_ring_header *header) {
    const uint32_t length = header->packet.length;
    ring->expected_bytes = length > MSV_RING_INLINE && length <= MSV_RING_MAX_EXPECTED ? length : 0;
    if (ring->expected_bytes)
        ring->expected = header->offset + (uint32_t)msv_round_up(length, MSV_LINE);
    atomic_store_explicit(&ring->in->consumed, ++ring->heard, memory_order_release);
}

#endif
