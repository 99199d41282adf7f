#include "base/thread.h"

#include <fenv.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

_Thread_local bool msv_in_background;

bool msv_background_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t programs;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &programs);
    const bool has_started = pthread_create(thread, NULL, run, argument) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &programs, NULL);
    if (has_started)
        (void)pthread_setname_np(*thread, "missive");
    return has_started;
}

void msv_futex_wait(_Atomic uint32_t *word, uint32_t value, double seconds) {
    const struct timespec limit = {(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
    (void)syscall(SYS_futex, word, FUTEX_WAIT, value, seconds < 0 ? NULL : &limit, NULL, 0);
}

void msv_futex_wake(_Atomic uint32_t *word) {
    (void)syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* fegetenv would take longer than a small collective. */
#if defined(__x86_64__)
msv_float_mode msv_float_mode_get(void) {
    uint16_t x87 = 0;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (uint64_t)x87 << 32 | __builtin_ia32_stmxcsr();
}

void msv_float_mode_set(msv_float_mode mode) {
    const uint16_t x87 = (uint16_t)(mode >> 32);
    __asm__ volatile("fnclex; fldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr((uint32_t)mode);
}
#elif defined(__aarch64__)
msv_float_mode msv_float_mode_get(void) {
    msv_float_mode mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

void msv_float_mode_set(msv_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#else
msv_float_mode msv_float_mode_get(void) {
    return (msv_float_mode)fegetround();
}

void msv_float_mode_set(msv_float_mode mode) {
    (void)fesetround((int)mode);
}
#endif
