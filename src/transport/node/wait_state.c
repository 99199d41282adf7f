/* A sequence lock. Every word is released and acquired, so a reader that sees a new word also sees the odd
 * version that came before it. */
#include "transport/node/wait_state.h"

#include <missive/comm.h>
#include <string.h>

enum { RECENT_MILLISECONDS = 500 };

bool msv_wait_state_is_recent(const msv_wait_state *wait_state) {
    const uint64_t waited_at = atomic_load_explicit(&wait_state->waited_at, memory_order_relaxed);
    return (double)(waited_at + RECENT_MILLISECONDS) > 1e3 * msv_time();
}

static size_t words_for(size_t peers) {
    return (offsetof(msv_stall, peers) + peers * sizeof(struct msv_stall_peer)) / sizeof(uint64_t);
}

void msv_wait_state_post(msv_wait_state *wait_state, const msv_stall *stall) {
    const uint64_t version = atomic_load_explicit(&wait_state->version, memory_order_relaxed);
    atomic_store_explicit(&wait_state->version, version + 1, memory_order_relaxed);
    for (size_t i = 0; i < words_for(stall->peer_count); i++) {
        uint64_t word = 0;
        memcpy(&word, (const char *)stall + i * sizeof word, sizeof word);
        atomic_store_explicit(&wait_state->stall[i], word, memory_order_release);
    }
    atomic_store_explicit(&wait_state->version, version + 2, memory_order_release);
}

static void read_words(const msv_wait_state *wait_state, msv_stall *stall, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        const uint64_t word = atomic_load_explicit(&wait_state->stall[i], memory_order_acquire);
        memcpy((char *)stall + i * sizeof word, &word, sizeof word);
    }
}

bool msv_wait_state_read(const msv_wait_state *wait_state, msv_stall *stall) {
    const uint64_t version = atomic_load_explicit(&wait_state->version, memory_order_acquire);
    if (version == 0 || version % 2)
        return false;
    read_words(wait_state, stall, 0, words_for(0));
    read_words(wait_state, stall, words_for(0), words_for(msv_min_size(stall->peer_count, MSV_STALL_PEERS)));
    return atomic_load_explicit(&wait_state->version, memory_order_relaxed) == version;
}
