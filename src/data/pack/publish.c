#include "data/pack/publish.h"

#include <stdatomic.h>
#include <string.h>

/* The sanitizers do not see into assembly. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || __has_feature(memory_sanitizer)
#define IS_SANITIZED
#endif
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED
#endif

#if defined(__x86_64__)
#include <cpuid.h>

bool msv_publishing_pays(void) {
    enum { UNKNOWN, NO, YES, EXTENDED_FEATURES = 7, FAST_STRING_MOVES = 1 << 9 };
    static atomic_int known;
    int answer = atomic_load_explicit(&known, memory_order_relaxed);
    if (answer == UNKNOWN) {
        unsigned words[4] = {0};
        (void)__get_cpuid_count(EXTENDED_FEATURES, 0, &words[0], &words[1], &words[2], &words[3]);
        answer = words[1] & FAST_STRING_MOVES ? YES : NO;
        atomic_store_explicit(&known, answer, memory_order_relaxed);
    }
    return answer == YES;
}
#else
bool msv_publishing_pays(void) {
    return false;
}
#endif

void msv_publish(void *to, const void *from, size_t bytes) {
#if defined(__x86_64__) && !defined(IS_SANITIZED)
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
#else
    memcpy(to, from, bytes);
#endif
}
