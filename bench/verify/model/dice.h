/* Seeded random numbers that are the same on every platform. */
#ifndef MODEL_DICE_H
#define MODEL_DICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

typedef struct dice {
    uint64_t state;
} dice;

/* A hash of two numbers, so that any rank can work out what another has drawn. */
static inline uint64_t dice_mix(uint64_t a, uint64_t b) {
    uint64_t x = a + (b + 1) * UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

/* One of the independent streams of a seed. */
static inline dice dice_from(uint64_t seed, uint64_t stream) {
    return (dice){dice_mix(seed, stream)};
}

static inline uint64_t dice_bits(dice *source) {
    return dice_mix(source->state++, 0);
}

/* From 0 to `bound` - 1. */
static inline size_t dice_below(dice *source, size_t bound) {
    const uint64_t bits = dice_bits(source);
    return bound ? (size_t)(bits % bound) : 0;
}

static inline bool dice_one_in(dice *source, size_t chances) {
    return dice_below(source, chances) == 0;
}

#define dice_pick(source, array) ((array)[dice_below(source, LENGTH_OF(array))])

#endif
