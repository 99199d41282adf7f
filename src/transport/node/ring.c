#include "transport/node/ring.h"

enum { LEAST_RING = 2048, GREATEST_RING = 160 << 10, CHUNKS_FOR_ONE_RING = MSV_CHUNKS / 2 };

/* Headers take at most a quarter of a ring. */
static uint32_t header_count(size_t ring_bytes) {
    uint32_t count = MSV_RING_HEADERS;
    while ((size_t)count * MSV_LINE * 4 > ring_bytes)
        count /= 2;
    return count;
}

bool msv_ring_open(msv_ring *ring, msv_arena *arena, const msv_arena_card *peer, size_t peers_to_come,
                   uint32_t first_sequence) {
    const size_t left = MSV_RING_SPACE - arena->ring_bytes;
    /* One share is held back, for more ranks than the estimate. */
    const size_t share = left / (peers_to_come + 2) / MSV_APART * MSV_APART;
    const size_t bytes = msv_greatest(LEAST_RING, msv_least(share, GREATEST_RING));
    if (bytes > left || arena->ring_count == MSV_NODE_RANKS)
        return false;
    msv_shared *mapped = msv_arena_map(arena, peer);
    if (!mapped)
        return false;

    const uint32_t headers = header_count(bytes);
    msv_ring_memory *out = (msv_ring_memory *)(void *)(arena->shared->rings + arena->ring_bytes);
    const size_t data_bytes = bytes - sizeof *out - headers * sizeof(msv_ring_header);
    *ring = (msv_ring){.peer = mapped,
                       .out = out,
                       .out_mask = headers - 1,
                       .sent = first_sequence,
                       .reclaimed = first_sequence,
                       .data = (char *)(out->headers + headers),
                       .data_bytes = data_bytes,
                       .data_free = data_bytes,
                       .arena = arena,
                       .peer_card = *peer};
    msv_list_init(&ring->holding_chunks);
    atomic_store_explicit(&out->consumed, first_sequence, memory_order_relaxed);
    for (uint32_t i = 0; i < headers; i++)
        atomic_store_explicit(&out->headers[i].sequence, first_sequence, memory_order_relaxed);

    msv_ring_entry *entry = &arena->shared->directory[arena->ring_count++];
    entry->offset = (uint32_t)arena->ring_bytes;
    entry->bytes = (uint32_t)bytes;
    atomic_store_explicit(&entry->reader, peer->identity, memory_order_release);
    arena->ring_bytes += bytes;
    return true;
}

void msv_ring_connect(msv_ring *ring) {
    const msv_ring_entry *entry = ring->peer->directory;
    while (atomic_load_explicit(&entry->reader, memory_order_acquire) != ring->arena->card.identity)
        entry++;
    ring->in = (msv_ring_memory *)(void *)(ring->peer->rings + entry->offset);
    ring->in_mask = header_count(entry->bytes) - 1;
    ring->heard = atomic_load_explicit(&ring->in->consumed, memory_order_relaxed);
}

void msv_ring_close(msv_ring *ring) {
    msv_arena_unmap(ring->arena, &ring->peer_card, ring->peer);
}

static void reclaim(msv_ring *ring) {
    msv_arena *arena = ring->arena;
    const uint32_t consumed = atomic_load_explicit(&ring->out->consumed, memory_order_acquire);
    for (; ring->reclaimed != consumed; ring->reclaimed++) {
        const int32_t held = ring->holds[ring->reclaimed & ring->out_mask];
        if (held >= 0) {
            ring->data_free += (size_t)held;
            continue;
        }
        arena->free_chunks[arena->free_chunk_count++] = (uint8_t)~held;
        if (--ring->chunks_held == 0)
            msv_list_remove(&ring->holding_chunks);
    }
}

static char *take_data(msv_ring *ring, size_t bytes) {
    const size_t rounded = msv_round_up(bytes, MSV_LINE);
    const size_t to_end = ring->data_bytes - ring->data_head;
    const size_t skipped = rounded > to_end ? to_end : 0;
    if (skipped + rounded > ring->data_free) {
        reclaim(ring);
        if (skipped + rounded > ring->data_free)
            return NULL;
    }
    const size_t start = rounded > to_end ? 0 : ring->data_head;
    ring->data_head = start + rounded;
    ring->data_free -= skipped + rounded;
    ring->holds[ring->sent & ring->out_mask] = (int32_t)(skipped + rounded);
    return ring->data + start;
}

static char *take_chunk(msv_ring *ring) {
    msv_arena *arena = ring->arena;
    if (ring->chunks_held == CHUNKS_FOR_ONE_RING)
        reclaim(ring);
    if (arena->free_chunk_count == 0)
        MSV_LIST_EACH (node, &arena->rings_with_chunks)
            reclaim(MSV_CONTAINER(node, msv_ring, holding_chunks));
    if (ring->chunks_held == CHUNKS_FOR_ONE_RING || arena->free_chunk_count == 0)
        return NULL;
    const uint8_t chunk = arena->free_chunks[--arena->free_chunk_count];
    if (ring->chunks_held++ == 0)
        msv_list_append(&arena->rings_with_chunks, &ring->holding_chunks);
    ring->holds[ring->sent & ring->out_mask] = ~(int32_t)chunk;
    return arena->shared->chunks[chunk];
}

char *msv_ring_reserve_slowly(msv_ring *ring, size_t *bytes) {
    if (ring->sent - ring->reclaimed > ring->out_mask) {
        reclaim(ring);
        if (ring->sent - ring->reclaimed > ring->out_mask)
            return NULL;
    }
    if (*bytes <= MSV_RING_INLINE) {
        ring->holds[ring->sent & ring->out_mask] = 0;
        return ring->out->headers[ring->sent & ring->out_mask].brief;
    }
    if (*bytes > msv_greatest(ring->data_bytes / 16, MSV_RING_LEAST_PIECE)) {
        char *chunk = take_chunk(ring);
        if (chunk || ring->chunks_held)
            return chunk;
        /* Up to half of the data area always fits once it is empty, wherever its head is. */
        *bytes = msv_least(*bytes, ring->data_bytes / 2 / MSV_LINE * MSV_LINE);
    }
    return take_data(ring, *bytes);
}
