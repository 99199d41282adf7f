/* The vector loops of exact_vector.c, which includes this file once for each instruction set. It first
 * defines NAME, TARGET, WIDTH (in bytes), LANE_MIN and LANE_MAX (of 16-bit lanes), WIDEN and PRODUCT_ERROR.
 */
#ifdef WIDTH

#define reals NAME(reals)
#define words NAME(words)
#define shorts NAME(shorts)
typedef double reals __attribute__((vector_size(WIDTH)));
typedef uint64_t words __attribute__((vector_size(WIDTH)));
typedef int16_t shorts __attribute__((vector_size(WIDTH)));

#define LANES (WIDTH / sizeof(double))

TARGET MSV_INLINE reals NAME(load)(const void *array, size_t index) {
    reals loaded;
    memcpy(&loaded, (const char *)array + index * sizeof(double), sizeof loaded);
    return loaded;
}

/* Only the leading 16 bits of each lane count. Subtracting 1 makes zeros the largest of all. */
TARGET MSV_INLINE void NAME(update_range)(shorts *min, shorts *max, reals value) {
    *min = (shorts)LANE_MIN(*min, (shorts)(((words)value - 1) & INT64_MAX));
    *max = (shorts)LANE_MAX(*max, (shorts)((words)value & INT64_MAX));
}

TARGET MSV_INLINE bit_range NAME(range)(shorts min, shorts max) {
    uint64_t low = INT64_MAX;
    uint64_t high = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        low = ((words)min)[lane] < low ? ((words)min)[lane] : low;
        high = ((words)max)[lane] > high ? ((words)max)[lane] : high;
    }
    return range_between(low, high);
}

TARGET static bit_range NAME(scan)(const void *x, size_t count, uintptr_t ahead) {
    shorts min = (shorts){0} + INT16_MAX;
    shorts max = {0};
    shorts other_min = min;
    shorts other_max = max;
    /* Two halves, which may overlap, so that no step waits for the one before. */
    const size_t half = msv_round_up(count / 2, LANES);
    for (size_t i = 0; i < half; i += LANES) {
        NAME(update_range)(&min, &max, NAME(load)(x, i));
        NAME(update_range)(&other_min, &other_max, NAME(load)(x, count - half + i));
        fetch_ahead(ahead, 2 * i);
    }
    return NAME(range)((shorts)LANE_MIN(min, other_min), (shorts)LANE_MAX(max, other_max));
}

TARGET static slices NAME(slice)(const void *x, double *rest, size_t count, int unit, uintptr_t ahead) {
    const uint64_t upper_bits = shifter_bits(unit);
    const uint64_t lower_bits = shifter_bits(unit - SLICE_BITS);
    const reals upper_shifter = (reals)((words){0} + upper_bits);
    const reals lower_shifter = (reals)((words){0} + lower_bits);
    words upper_sum = {0};
    words lower_sum = {0};
    for (size_t i = 0; i < count; i += LANES) {
        reals value = NAME(load)(x, i);
        const reals upper = value + upper_shifter;
        value -= upper - upper_shifter;
        const reals lower = value + lower_shifter;
        upper_sum += (words)upper;
        lower_sum += (words)lower;
        if (rest) {
            value -= lower - lower_shifter;
            memcpy(rest + i, &value, sizeof value);
        }
        fetch_ahead(ahead, i);
    }
    slices sums = {0 - count * upper_bits, 0 - count * lower_bits};
    for (size_t lane = 0; lane < LANES; lane++) {
        sums.upper += upper_sum[lane];
        sums.lower += lower_sum[lane];
    }
    return sums;
}

TARGET static bit_range NAME(multiply)(double *products, double *errors, const void *x, const void *y,
                                       size_t count) {
    shorts min = (shorts){0} + INT16_MAX;
    shorts max = {0};
    for (size_t i = 0; i < count; i += LANES) {
        const reals a = NAME(load)(x, i);
        const reals b = NAME(load)(y, i);
        const reals product = a * b;
        const reals error = PRODUCT_ERROR(a, b, product);
        memcpy(products + i, &product, sizeof product);
        memcpy(errors + i, &error, sizeof error);
        NAME(update_range)(&min, &max, product);
    }
    return NAME(range)(min, max);
}

TARGET static bool NAME(widen)(double *out, const void *x, size_t count) {
    typedef float narrow_reals __attribute__((vector_size(WIDTH / 2)));
    typedef uint32_t narrow_words __attribute__((vector_size(WIDTH / 2)));
    const uint32_t min_normal = 1U << (FLT_MANT_DIG - 1);
    narrow_words subnormal = {0};
    for (size_t i = 0; i < count; i += LANES) {
        narrow_reals narrow;
        memcpy(&narrow, (const char *)x + i * sizeof(float), sizeof narrow);
        /* The sign bit of the first is set below the smallest normal, and that of the second above zero. */
        const narrow_words magnitude = (narrow_words)narrow & INT32_MAX;
        subnormal |= (magnitude - min_normal) & (0 - magnitude);
        const reals wide = WIDEN(narrow);
        memcpy(out + i, &wide, sizeof wide);
    }
    uint32_t any = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        any |= subnormal[lane];
    return any <= INT32_MAX;
}

TARGET static void NAME(scale)(double *x, const double *y, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        const reals product = NAME(load)(x, i) * NAME(load)(y, i);
        memcpy(x + i, &product, sizeof product);
    }
}

static const vector_loops NAME(loops) = {NAME(scan), NAME(slice), NAME(multiply), NAME(widen), NAME(scale)};

#undef reals
#undef words
#undef shorts
#undef LANES
#undef NAME
#undef TARGET
#undef WIDTH
#undef LANE_MIN
#undef LANE_MAX
#undef WIDEN
#undef PRODUCT_ERROR
#endif
