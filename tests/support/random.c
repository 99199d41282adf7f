#include "support/test.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;

static _Thread_local uint64_t position;

/* SplitMix64. */
uint64_t test_hash(uint64_t value) {
    value += golden_ratio;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

void test_seed(uint64_t seed) {
    const char *shift = getenv("TEST_SEED");
    position = test_hash(seed) + (shift ? strtoull(shift, NULL, 0) : 0);
}

uint64_t test_random(void) {
    position += golden_ratio;
    return test_hash(position);
}

size_t test_below(size_t bound) {
    assert_true(bound > 0);
    return (size_t)(test_random() % bound);
}

size_t test_between(size_t min, size_t max) {
    return min + test_below(max - min + 1);
}

void test_fill(void *memory, size_t bytes, uint64_t key) {
    const uint64_t start = test_hash(key);
    for (size_t done = 0; done < bytes; done += sizeof start) {
        const uint64_t word = test_hash(start + done);
        memcpy((char *)memory + done, &word, msv_min_size(sizeof word, bytes - done));
    }
}
