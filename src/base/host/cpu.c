#include "base/host/cpu.h"

#include "base/settings.h"

#include <stdatomic.h>

static msv_simd widest_supported(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("fma"))
        return MSV_SIMD_PORTABLE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return MSV_SIMD_AVX512;
    return MSV_SIMD_AVX2;
#else
    return MSV_SIMD_PORTABLE;
#endif
}

msv_simd msv_cpu_simd(void) {
    static _Atomic msv_simd chosen;
    msv_simd simd = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (simd)
        return simd;
    msv_settings settings;
    char problem[1];
    (void)msv_settings_read(&settings, problem, sizeof problem); /* Starting up reports a bad setting. */
    simd = widest_supported();
    if (settings.simd != MSV_SETTING_AUTO && settings.simd < (uint32_t)simd)
        simd = (msv_simd)settings.simd;
    atomic_store_explicit(&chosen, simd, memory_order_relaxed);
    return simd;
}
