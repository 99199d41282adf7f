/* How the ranks of a node wake each other. Each has two futexes in its arena: one for a thread that sleeps in
 * a wait, and one for its progress thread. The rest are hints, which tell a peer whether ringing would help.
 * Nothing depends on a ring being heard: sleeps in a wait are timed, and a waiting peer rings again. */
#ifndef MSV_TRANSPORT_NODE_DOORBELL_H
#define MSV_TRANSPORT_NODE_DOORBELL_H

#include "base/compiler.h"
#include "base/thread.h"

/* The states of a progress thread's futex. */
enum { MSV_HELPER_ABSENT, MSV_HELPER_ASLEEP, MSV_HELPER_RUNG, MSV_HELPER_STOPPING };

enum { MSV_NODE_RANKS = 256, MSV_PEER_WORDS = MSV_NODE_RANKS / 64 };

typedef struct msv_doorbell {
    _Alignas(
        MSV_LINE_PAIR) _Atomic uint32_t asleep; /* read with each packet, and rarely written, like the next */
    _Atomic uint64_t watched[MSV_PEER_WORDS];   /* a bit for each ring that the process polls */
    _Alignas(MSV_LINE_PAIR) _Atomic uint64_t written[MSV_PEER_WORDS]; /* and for the others that have news */
    _Alignas(MSV_LINE_PAIR) _Atomic uint32_t helper;
    _Atomic uint32_t waiters;     /* threads in a wait, which advance everything themselves */
    _Atomic int cpu;              /* of the latest wait that was idle, plus 1 */
    _Atomic bool has_active;      /* operations that the program has yet to finish */
    _Atomic bool has_sends;       /* packets that wait for room */
    _Atomic bool has_collectives; /* under way */
    _Atomic bool is_stuck;        /* the progress thread has found work that it may not do */
} msv_doorbell;

#define MSV_HINT(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define MSV_SET_HINT(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

MSV_INLINE void msv_doorbell_wake(msv_doorbell *bell) {
    if (MSV_UNLIKELY(MSV_HINT(bell->asleep)) &&
        atomic_exchange_explicit(&bell->asleep, 0, memory_order_relaxed))
        msv_futex_wake(&bell->asleep);
}

/* After a packet, in the ring that has this index at its receiver. */
MSV_INLINE void msv_doorbell_announce(msv_doorbell *bell, uint32_t index) {
    const uint64_t bit = (uint64_t)1 << index % 64;
    if (MSV_UNLIKELY(!(MSV_HINT(bell->watched[index / 64]) & bit)))
        atomic_fetch_or_explicit(&bell->written[index / 64], bit, memory_order_release);
    msv_doorbell_wake(bell);
}

static inline void msv_doorbell_call_helper(msv_doorbell *bell) {
    uint32_t state = MSV_HELPER_ASLEEP;
    if (MSV_HINT(bell->helper) == state &&
        atomic_compare_exchange_strong_explicit(&bell->helper, &state, MSV_HELPER_RUNG, memory_order_relaxed,
                                                memory_order_relaxed))
        msv_futex_wake(&bell->helper);
}

#endif
