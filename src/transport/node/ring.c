#include "transport/node/ring.h"

enum { MIN_RING = 2048, MAX_RING = 160 << 10, CHUNKS_FOR_ONE_RING = MSV_CHUNKS * 3 / 4 };

/* Headers take at most a quarter of a ring. */
static uint32_t header_count(size_t ring_bytes) {
    uint32_t count = MSV_RING_HEADERS;
    while ((size_t)count * MSV_LINE * 4 > ring_bytes)
        count /= 2;
    return count;
}

bool msv_ring_open(msv_ring *ring, msv_arena *arena, const msv_arena_address *peer, size_t peers_to_come,
                   uint32_t first_sequence) {
    const size_t left = MSV_RING_SPACE - arena->ring_bytes;
    /* One share is held back, for more ranks than the estimate. */
    const size_t share = left / (peers_to_come + 2) / MSV_LINE_PAIR * MSV_LINE_PAIR;
    const size_t bytes = msv_max_size(MIN_RING, msv_min_size(share, MAX_RING));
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
                       .peer_address = *peer};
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
    while (atomic_load_explicit(&entry->reader, memory_order_acquire) != ring->arena->address.identity)
        entry++;
    ring->in = (msv_ring_memory *)(void *)(ring->peer->rings + entry->offset);
    ring->in_mask = header_count(entry->bytes) - 1;
    ring->heard = atomic_load_explicit(&ring->in->consumed, memory_order_relaxed);
}

void msv_ring_close(msv_ring *ring) {
    msv_arena_unmap(ring->arena, &ring->peer_address, ring->peer);
}

static void reclaim(msv_ring *ring) {
    msv_arena *arena = ring->arena;
    const uint32_t consumed = atomic_load_explicit(&ring->out->consumed, memory_order_acquire);
    MSV_ASSERT(consumed - ring->reclaimed <= ring->sent - ring->reclaimed);
    for (; ring->reclaimed != consumed; ring->reclaimed++) {
        const struct msv_ring_hold held = ring->holds[ring->reclaimed & ring->out_mask];
        ring->data_free += held.data_bytes;
        ring->chunks &= ~held.chunks;
        arena->busy_chunks &= ~held.chunks;
    }
    if (!ring->chunks)
        msv_list_remove(&ring->holding_chunks);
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
    ring->holds[ring->sent & ring->out_mask] =
        (struct msv_ring_hold){.data_bytes = (uint32_t)(skipped + rounded)};
    return ring->data + start;
}

/* The chunks that start a free run of `count`, if the ring may have that many more. */
static uint32_t free_runs(const msv_ring *ring, size_t count) {
    const size_t held = (size_t)__builtin_popcount(ring->chunks);
    uint32_t starts = held + count <= CHUNKS_FOR_ONE_RING ? ~ring->arena->busy_chunks : 0;
    while (--count)
        starts &= starts >> 1;
    return starts;
}

/* A ring that holds nothing takes a single chunk rather than wait for other rings. */
static char *take_chunks(msv_ring *ring, size_t *bytes) {
    msv_arena *arena = ring->arena;
    size_t count = (*bytes + MSV_CHUNK_BYTES - 1) / MSV_CHUNK_BYTES;
    if (!free_runs(ring, count))
        MSV_LIST_EACH (node, &arena->rings_with_chunks)
            reclaim(MSV_CONTAINER(node, msv_ring, holding_chunks));
    if (!free_runs(ring, count) && !ring->chunks)
        count = 1;
    const uint32_t starts = free_runs(ring, count);
    if (!starts)
        return NULL;
    const int first = __builtin_ctz(starts);
    const uint32_t run = ((1U << count) - 1) << first;
    MSV_ASSERT(!(arena->busy_chunks & run));
    if (!ring->chunks)
        msv_list_append(&arena->rings_with_chunks, &ring->holding_chunks);
    ring->chunks |= run;
    arena->busy_chunks |= run;
    ring->holds[ring->sent & ring->out_mask] = (struct msv_ring_hold){.chunks = run};
    *bytes = msv_min_size(*bytes, count * MSV_CHUNK_BYTES);
    return arena->shared->chunks + (size_t)first * MSV_CHUNK_BYTES;
}

char *msv_ring_reserve_slowly(msv_ring *ring, size_t *bytes) {
    if (ring->sent - ring->reclaimed > ring->out_mask) {
        reclaim(ring);
        if (ring->sent - ring->reclaimed > ring->out_mask)
            return NULL;
    }
    if (*bytes <= MSV_RING_INLINE) {
        ring->holds[ring->sent & ring->out_mask] = (struct msv_ring_hold){0};
        return ring->out->headers[ring->sent & ring->out_mask].inline_data;
    }
    if (*bytes > msv_max_size(ring->data_bytes / 16, MSV_RING_MIN_PIECE)) {
        char *chunk = take_chunks(ring, bytes);
        if (chunk || ring->chunks)
            return chunk;
        /* Up to half of the data area always fits once it is empty, wherever its head is. */
        *bytes = msv_min_size(*bytes, ring->data_bytes / 2 / MSV_LINE * MSV_LINE);
    }
    return take_data(ring, *bytes);
}
