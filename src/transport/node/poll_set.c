#include "transport/node/poll_set.h"

/* In polls. A packet from a ring that finds no place counts as several. */
enum { WEEDING_AGE = 4096, AGE_OF_A_PACKET = 64, POLLS_FOR_A_TURN = 16 };

static void tell(const msv_ring *ring, bool is_watched) {
    _Atomic uint64_t *word = &ring->arena->shared->doorbell.watched[ring->index / 64];
    const uint64_t bit = (uint64_t)1 << ring->index % 64;
    MSV_SET_HINT(*word, is_watched ? MSV_HINT(*word) | bit : MSV_HINT(*word) & ~bit);
}

static void mark(msv_poll_set *set, size_t index) {
    set->marked[index / 64] |= (uint64_t)1 << index % 64;
}

/* A sender reads its bit without a fence, so a ring stays for another spell after that is cleared. */
static void weed(msv_poll_set *set) {
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct msv_watched entry = set->watched[i];
        const bool is_idle = entry.heard == entry.ring->heard;
        if (is_idle != entry.is_leaving)
            tell(entry.ring, !is_idle);
        entry.ring->is_watched = !is_idle || !entry.is_leaving;
        if (entry.ring->is_watched)
            set->watched[kept++] = (struct msv_watched){entry.ring, entry.ring->heard, is_idle};
        else
            mark(set, entry.ring->index);
    }
    set->count = kept;
    set->age = 0;
}

void msv_poll_set_hear(msv_poll_set *set, msv_ring *ring) {
    set->age += AGE_OF_A_PACKET;
    if (set->count == MSV_WATCHED_RINGS && set->age >= WEEDING_AGE)
        weed(set);
    if (set->count == MSV_WATCHED_RINGS)
        return;
    set->watched[set->count++] = (struct msv_watched){ring, ring->heard - 1, false};
    ring->is_watched = true;
    tell(ring, true);
}

bool msv_poll_set_gather(msv_poll_set *set, msv_ring *const *rings, size_t ring_count) {
    if (ring_count > MSV_WATCHED_RINGS && ++set->age >= WEEDING_AGE)
        weed(set);
    /* The memory model does not bound how long a sender may go by an old bit. */
    if (++set->turn % POLLS_FOR_A_TURN == 0)
        mark(set, set->turn / POLLS_FOR_A_TURN % ring_count);
    _Atomic uint64_t *written = rings[0]->arena->shared->doorbell.written;
    uint64_t any = 0;
    for (size_t word = 0; word * 64 < ring_count; word++) {
        if (MSV_HINT(written[word]))
            set->marked[word] |= atomic_exchange_explicit(&written[word], 0, memory_order_acquire);
        any |= set->marked[word];
    }
    return any;
}
