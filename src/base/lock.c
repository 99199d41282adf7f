#include "base/lock.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define IS_SANITIZED
#endif
#endif

static bool has_barrier(void) {
#if defined(IS_SANITIZED) || defined(__SANITIZE_THREAD__)
    return false;
#else
    const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
#endif
}

void msv_lock_prepare_barrier(void) {
    (void)syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

/* If a filter forbids the call after all, only time can drain the owner's stores. */
static void fence_all_threads(void) {
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0)
        return;
    msv_lock_prepare_barrier();
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        (void)usleep(20000);
}

void msv_lock_init(msv_lock *lock, bool is_shared) {
    *lock = (msv_lock){.contention = is_shared && !has_barrier() ? MSV_LOCK_REVOKED : 0,
                       .owner = msv_thread_id()};
    (void)pthread_mutex_init(&lock->mutex, NULL);
}

/* Under the mutex: makes the owner take it too. */
static void contend(msv_lock *lock, uint8_t how) {
    if (atomic_load_explicit(&lock->contention, memory_order_relaxed))
        return;
    atomic_store(&lock->contention, how);
    fence_all_threads();
}

static bool owner_is_inside(const msv_lock *lock) {
    return atomic_load_explicit(&lock->owner_is_inside, memory_order_acquire);
}

void msv_lock_take(msv_lock *lock) {
    const bool is_owner = lock->owner == msv_thread_id();
    if (is_owner && msv_lock_take_biased(lock))
        return;
    if (pthread_mutex_trylock(&lock->mutex) != 0) {
        atomic_fetch_add_explicit(&lock->takers, 1, memory_order_relaxed);
        (void)pthread_mutex_lock(&lock->mutex);
        atomic_fetch_sub_explicit(&lock->takers, 1, memory_order_relaxed);
    }
    if (!is_owner && !atomic_load_explicit(&lock->contention, memory_order_relaxed)) {
        atomic_fetch_add_explicit(&lock->takers, 1, memory_order_relaxed);
        contend(lock, MSV_LOCK_REVOKED);
        while (owner_is_inside(lock))
            (void)sched_yield();
        atomic_fetch_sub_explicit(&lock->takers, 1, memory_order_relaxed);
    }
    lock->by_mutex = true;
}

static void unlock_mutex(msv_lock *lock) {
    if (atomic_load_explicit(&lock->contention, memory_order_relaxed) == MSV_LOCK_BORROWED)
        atomic_store_explicit(&lock->contention, 0, memory_order_release);
    (void)pthread_mutex_unlock(&lock->mutex);
}

bool msv_lock_borrow(msv_lock *lock) {
    if (owner_is_inside(lock) || pthread_mutex_trylock(&lock->mutex) != 0)
        return false;
    contend(lock, MSV_LOCK_BORROWED);
    if (owner_is_inside(lock)) {
        unlock_mutex(lock);
        return false;
    }
    lock->by_mutex = true;
    return true;
}

void msv_lock_release_mutex(msv_lock *lock) {
    lock->by_mutex = false;
    unlock_mutex(lock);
}
