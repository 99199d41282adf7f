#include "transport/node/ring.h"

#include <missive/comm.h>

enum {
    UNIT = 16 << 10, /* of ring space */
    UNITS = MSV_RING_SPACE / UNIT,
    MAX_UNITS = 10,
    SMALL_HEADERS = 4,
    LAPS_TO_GROW = 2,
    CHUNKS_FOR_ONE_RING = MSV_CHUNKS * 3 / 4
};

_Static_assert(UNITS <= 64 && MSV_NODE_RANKS * MSV_SMALL_RING < MSV_RING_SPACE, "the units fit a mask");

static const double sweep_interval = 0.01;

/* ---- Where a ring lies ---- */

static char *small_ring(msv_shared *arena, size_t index) {
    return arena->rings + index * MSV_SMALL_RING;
}

/* Headers take at most a quarter of a ring. */
static uint32_t header_count(size_t ring_bytes) {
    uint32_t count = MSV_RING_HEADERS;
    while (count > SMALL_HEADERS && (size_t)count * MSV_LINE * 4 > ring_bytes)
        count /= 2;
    return count;
}

typedef struct place {
    msv_ring_header *headers;
    uint32_t count;
    size_t bytes;
} place;

/* That of its small ring, if there are no units. No header there looks like one that is yet to come. */
static place clear_place(const msv_ring *ring, uint64_t units) {
    char *start =
        units ? ring->arena->shared->rings + (size_t)__builtin_ctzll(units) * UNIT : (char *)(ring->out + 1);
    const size_t bytes =
        units ? (size_t)__builtin_popcountll(units) * UNIT : MSV_SMALL_RING - sizeof *ring->out;
    const place made = {(msv_ring_header *)(void *)start, header_count(bytes), bytes};
    for (uint32_t i = 0; i < made.count; i++)
        atomic_store_explicit(&made.headers[i].sequence, ring->sent, memory_order_relaxed);
    return made;
}

static void write_at(msv_ring *ring, place to) {
    ring->out_headers = to.headers;
    ring->out_mask = to.count - 1;
    ring->data = (char *)(to.headers + to.count);
    ring->data_bytes = ring->data_free = to.bytes - to.count * sizeof *to.headers;
    ring->data_head = 0;
}

/* Small rings take the lowest units for good, and larger ones are lent the highest. */
static bool claim_small_rings(msv_arena *arena, size_t count) {
    const size_t units = (msv_min_size(count, MSV_NODE_RANKS) * MSV_SMALL_RING + UNIT - 1) / UNIT;
    for (; arena->small_units < units && !(arena->busy_units >> arena->small_units & 1); arena->small_units++)
        arena->busy_units |= (uint64_t)1 << arena->small_units;
    return arena->small_units >= units;
}

bool msv_ring_open(msv_ring *ring, msv_arena *arena, const msv_arena_address *peer, size_t max_peers,
                   uint32_t first_sequence) {
    const size_t index = arena->ring_count;
    (void)claim_small_rings(arena, max_peers);
    msv_shared *mapped =
        index < MSV_NODE_RANKS && claim_small_rings(arena, index + 1) ? msv_arena_map(arena, peer) : NULL;
    if (!mapped)
        return false;
    *ring = (msv_ring){.peer = mapped,
                       .index = (uint32_t)index,
                       .out = (msv_ring_counters *)(void *)small_ring(arena->shared, index),
                       .sent = first_sequence,
                       .reclaimed = first_sequence,
                       .arena = arena,
                       .peer_address = *peer};
    msv_list_init(&ring->holding_chunks);
    msv_list_init(&ring->holding_units);
    atomic_store_explicit(&ring->out->consumed, first_sequence, memory_order_relaxed);
    write_at(ring, clear_place(ring, 0));
    atomic_store_explicit(&arena->shared->directory[arena->ring_count++], peer->identity,
                          memory_order_release);
    return true;
}

void msv_ring_connect(msv_ring *ring) {
    uint32_t index = 0;
    while (atomic_load_explicit(&ring->peer->directory[index], memory_order_acquire) !=
           ring->arena->address.identity)
        index++;
    ring->index_at_peer = index;
    ring->in = (msv_ring_counters *)(void *)small_ring(ring->peer, index);
    ring->in_headers = (const msv_ring_header *)(const void *)(ring->in + 1);
    ring->in_mask = SMALL_HEADERS - 1;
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
        const struct msv_ring_hold held = *msv_ring_hold(ring, ring->reclaimed);
        ring->data_free += held.data_bytes;
        ring->chunks &= ~held.chunks;
        arena->busy_chunks &= ~held.chunks;
    }
    if (!ring->chunks)
        msv_list_remove(&ring->holding_chunks);
    if (MSV_LIKELY(!ring->is_moving) || (int32_t)(consumed - ring->moved_at) < 0)
        return;
    ring->is_moving = false;
    arena->busy_units &= ~ring->units_left;
    ring->units_left = 0;
    if (!ring->units)
        msv_list_remove(&ring->holding_units);
}

/* ---- Sharing the space out. A ring that keeps going round doubles, up to an equal share among the larger
 * rings. One that is held back sends the idle ones and the oversized ones back to their small rings. ----
 */

/* The last packet in the old place, for which a header is always kept, names the new one. */
static void move(msv_ring *ring, uint64_t units) {
    msv_arena *arena = ring->arena;
    const place to = clear_place(ring, units);
    for (uint32_t unread = ring->reclaimed; unread != ring->sent; unread++)
        msv_ring_hold(ring, unread)->data_bytes = 0;
    *msv_ring_hold(ring, ring->sent) = (struct msv_ring_hold){0};
    msv_ring_commit(ring,
                    &(msv_packet){.kind = MSV_PACKET_MOVE,
                                  .site = (uint32_t)((char *)to.headers - (char *)arena->shared),
                                  .tag = (int32_t)to.count},
                    NULL);
    write_at(ring, to);
    arena->large_rings += (size_t)!ring->units - !units;
    arena->busy_units |= units;
    ring->units_left |= ring->units;
    ring->units = units;
    ring->is_moving = true;
    ring->moved_at = ring->sent;
    if (msv_list_empty(&ring->holding_units))
        msv_list_append(&arena->rings_with_units, &ring->holding_units);
}

static size_t units_of(const msv_ring *ring) {
    return (size_t)__builtin_popcountll(ring->units);
}

static uint64_t find_units(const msv_arena *arena, size_t count) {
    const uint64_t run = ((uint64_t)1 << count) - 1;
    for (size_t end = UNITS; end >= count; end--)
        if (!(arena->busy_units & run << (end - count)))
            return run << (end - count);
    return 0;
}

static void sweep(msv_arena *arena, const msv_ring *needy, size_t share) {
    const double now = msv_time();
    if (now < arena->next_sweep)
        return;
    arena->next_sweep = now + sweep_interval;
    MSV_LIST_EACH (node, &arena->rings_with_units) {
        msv_ring *ring = MSV_CONTAINER(node, msv_ring, holding_units);
        reclaim(ring);
        if (ring != needy && ring->units && !ring->is_moving &&
            (ring->sent == ring->swept_at || units_of(ring) > 2 * share))
            move(ring, 0);
        ring->swept_at = ring->sent;
    }
}

static size_t share_of(const msv_ring *ring) {
    const msv_arena *arena = ring->arena;
    return msv_max_size((UNITS - arena->small_units) / (arena->large_rings + !ring->units), 1);
}

static bool grow(msv_ring *ring) {
    msv_arena *arena = ring->arena;
    const size_t doubled = msv_min_size(ring->units ? 2 * units_of(ring) : 1, MAX_UNITS);
    ring->laps = 0;
    if (doubled == units_of(ring) || ring->sent - ring->reclaimed > ring->out_mask)
        return false;
    if (doubled > share_of(ring) || !find_units(arena, doubled))
        sweep(arena, ring, share_of(ring));
    const size_t wanted = msv_min_size(doubled, share_of(ring));
    const uint64_t units = wanted > units_of(ring) ? find_units(arena, wanted) : 0;
    if (units)
        move(ring, units);
    return units;
}

/* ---- Room for a packet ---- */

static bool has_header(const msv_ring *ring) {
    return ring->sent - ring->reclaimed < ring->out_mask;
}

static char *take_data(msv_ring *ring, size_t bytes) {
    const size_t rounded = msv_round_up(bytes, MSV_LINE);
    const size_t to_end = ring->data_bytes - ring->data_head;
    const size_t skipped = rounded > to_end ? to_end : 0;
    if (skipped + rounded > ring->data_free) {
        reclaim(ring);
        ring->laps++;
        if (skipped + rounded > ring->data_free)
            return NULL;
    }
    const size_t start = rounded > to_end ? 0 : ring->data_head;
    ring->data_head = start + rounded;
    ring->data_free -= skipped + rounded;
    *msv_ring_hold(ring, ring->sent) = (struct msv_ring_hold){.data_bytes = (uint32_t)(skipped + rounded)};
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
    *msv_ring_hold(ring, ring->sent) = (struct msv_ring_hold){.chunks = run};
    *bytes = msv_min_size(*bytes, count * MSV_CHUNK_BYTES);
    return arena->shared->chunks + (size_t)first * MSV_CHUNK_BYTES;
}

static char *reserve(msv_ring *ring, size_t *bytes) {
    if (!has_header(ring)) {
        reclaim(ring);
        ring->laps++;
        if (!has_header(ring))
            return NULL;
    }
    if (*bytes <= MSV_RING_INLINE)
        return msv_ring_reserve_inline(ring);
    if (*bytes > msv_max_size(ring->data_bytes / 16, MSV_RING_MIN_PIECE)) {
        char *chunk = take_chunks(ring, bytes);
        if (chunk || ring->chunks)
            return chunk;
        /* Up to half of the data area always fits once it is empty, wherever its head is. */
        *bytes = msv_min_size(*bytes, ring->data_bytes / 2 / MSV_LINE * MSV_LINE);
    }
    return take_data(ring, *bytes);
}

char *msv_ring_reserve_slowly(msv_ring *ring, size_t *bytes) {
    if (MSV_UNLIKELY(ring->laps >= LAPS_TO_GROW))
        (void)grow(ring);
    const size_t wanted = *bytes;
    char *room = reserve(ring, bytes);
    if (MSV_LIKELY(room) || !grow(ring))
        return room;
    *bytes = wanted;
    return reserve(ring, bytes);
}
