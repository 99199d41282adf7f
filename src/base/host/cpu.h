/* What this processor can do. */
#ifndef MSV_BASE_HOST_CPU_H
#define MSV_BASE_HOST_CPU_H

#include <stdint.h>

/* In the order of the choices of MISSIVE_SIMD. */
typedef enum msv_simd { MSV_SIMD_PORTABLE = 1, MSV_SIMD_AVX2, MSV_SIMD_AVX512 } msv_simd;

#if defined(__x86_64__)
#define MSV_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,fma")))
#define MSV_TARGET_AVX512 __attribute__((target("avx2,bmi,bmi2,fma,avx512f,avx512bw,avx512dq,avx512vl")))
#endif

/* The widest kernels that the processor runs and MISSIVE_SIMD allows. */
msv_simd msv_cpu_simd(void);

/* Tells the processor that this is a spin loop. */
static inline void msv_cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* An address to prefetch. It may lie outside any array, so it is worked out as an integer. */
static inline const void *msv_cpu_line_at(uintptr_t address) {
    return (const void *)address; // NOLINT(performance-no-int-to-ptr)
}

/* Asks for a cache line in a state that can be written without another trip. */
static inline void msv_cpu_own_line(const void *line) {
#if defined(__x86_64__)
    /* The builtin gives a read prefetch unless the whole file is built for this instruction. */
    __asm__ volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Holds later loads back until earlier stores are visible. It only shapes timing; nothing depends on it. */
static inline void msv_cpu_drain_stores(void) {
#if defined(__x86_64__)
    __asm__ volatile("mfence" : : : "memory");
#endif
}

#endif
