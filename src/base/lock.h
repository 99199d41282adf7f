/* A biased lock. Its owner pays plain stores and a load, and any other thread pays a membarrier, which puts
 * the missing fence into the owner. A progress thread borrows the lock so. A second thread of the program's
 * revokes the bias for good, and all use the mutex from then on. So they do where membarrier is refused, and
 * under ThreadSanitizer, which does not know it. */
#ifndef MSV_BASE_LOCK_H
#define MSV_BASE_LOCK_H

#include "base/compiler.h"
#include "base/thread.h"

enum { MSV_LOCK_BORROWED = 1, MSV_LOCK_REVOKED = 2 };

typedef struct msv_lock {
    _Atomic bool owner_is_inside; /* without the mutex */
    _Atomic uint8_t contention;   /* changed under the mutex */
    bool by_mutex;                /* of whoever holds it */
    uintptr_t owner;
    _Atomic uint32_t takers; /* threads that wait for it */
    pthread_mutex_t mutex;
} msv_lock;

/* The calling thread owns it. Without `is_shared`, other threads take it rarely if ever. */
void msv_lock_init(msv_lock *lock, bool is_shared);

/* For the owner. */
MSV_INLINE bool msv_lock_take_biased(msv_lock *lock) {
    atomic_store_explicit(&lock->owner_is_inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (MSV_LIKELY(!atomic_load_explicit(&lock->contention, memory_order_acquire)))
        return true;
    atomic_store_explicit(&lock->owner_is_inside, false, memory_order_release);
    return false;
}

void msv_lock_take(msv_lock *lock);
/* Gives false at once if another thread holds the lock. */
bool msv_lock_borrow(msv_lock *lock);
void msv_lock_release_mutex(msv_lock *lock);

MSV_INLINE void msv_lock_release(msv_lock *lock) {
    if (MSV_UNLIKELY(lock->by_mutex))
        msv_lock_release_mutex(lock);
    else
        atomic_store_explicit(&lock->owner_is_inside, false, memory_order_release);
}

/* Whether the holder should let go soon. */
static inline bool msv_lock_is_wanted(const msv_lock *lock) {
    return atomic_load_explicit(&lock->takers, memory_order_relaxed) != 0;
}

/* Takes the milliseconds that the process's first membarrier would. */
void msv_lock_prepare_barrier(void);

#endif
