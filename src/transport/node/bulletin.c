/* A sequence lock. Every word is released and acquired, so a reader that sees a new word also sees the odd
 * version that came before it. */
#include "transport/node/bulletin.h"

#include <string.h>

static size_t words_for(size_t peers) {
    return (offsetof(msv_stall, peers) + peers * sizeof(struct msv_stall_peer)) / sizeof(uint64_t);
}

void msv_bulletin_post(msv_bulletin *bulletin, const msv_stall *stall) {
    const uint64_t version = atomic_load_explicit(&bulletin->version, memory_order_relaxed);
    atomic_store_explicit(&bulletin->version, version + 1, memory_order_relaxed);
    for (size_t i = 0; i < words_for(stall->peer_count); i++) {
        uint64_t word = 0;
        memcpy(&word, (const char *)stall + i * sizeof word, sizeof word);
        atomic_store_explicit(&bulletin->stall[i], word, memory_order_release);
    }
    atomic_store_explicit(&bulletin->version, version + 2, memory_order_release);
}

static void read_words(const msv_bulletin *bulletin, msv_stall *stall, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        const uint64_t word = atomic_load_explicit(&bulletin->stall[i], memory_order_acquire);
        memcpy((char *)stall + i * sizeof word, &word, sizeof word);
    }
}

bool msv_bulletin_read(const msv_bulletin *bulletin, msv_stall *stall) {
    const uint64_t version = atomic_load_explicit(&bulletin->version, memory_order_acquire);
    if (version == 0 || version % 2)
        return false;
    read_words(bulletin, stall, 0, words_for(0));
    read_words(bulletin, stall, words_for(0), words_for(msv_least(stall->peer_count, MSV_STALL_PEERS)));
    return atomic_load_explicit(&bulletin->version, memory_order_relaxed) == version;
}
