/* What the library asks of threads and of the kernel's scheduler. */
#ifndef MSV_BASE_THREAD_H
#define MSV_BASE_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A number for the calling thread that no other living one has, and that is never 0. */
static inline uintptr_t msv_thread_id(void) {
    uintptr_t id = 0;
#if defined(__x86_64__) && defined(__LP64__)
    __asm__("mov %%fs:0, %0" : "=r"(id));
#elif defined(__aarch64__)
    __asm__("mrs %0, tpidr_el0" : "=r"(id));
#else
    id = (uintptr_t)pthread_self();
#endif
    return id;
}

/* Set in a progress thread, which runs none of the program's code. */
extern _Thread_local bool msv_in_background;

/* Starts such a thread, with all signals blocked. */
bool msv_background_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Sleeps while `word`, which may be shared between processes, holds `value`. It may return early. A negative
 * time is no limit. */
void msv_futex_wait(_Atomic uint32_t *word, uint32_t value, double seconds);
void msv_futex_wake(_Atomic uint32_t *word);

/* How a thread rounds, and whether it flushes subnormals. */
typedef uint64_t msv_float_mode;

msv_float_mode msv_float_mode_get(void);
void msv_float_mode_set(msv_float_mode mode);

#endif
