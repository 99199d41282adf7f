#include "harness/payload.h"

#include <missive.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096 };

uint64_t bench_epoch;
bool bench_touching;

/* Stands in the page before the memory that is handed out. */
typedef struct allocation {
    struct allocation *earlier;
} allocation;

static allocation *latest;

void *bench_alloc(size_t bytes) {
    allocation *block = aligned_alloc(PAGE, PAGE + msv_round_up(bytes, PAGE));
    if (!block)
        msv_abort(EXIT_FAILURE, "no memory for a buffer of %zu bytes", bytes);
    block->earlier = latest;
    latest = block;
    return memset((char *)block + PAGE, 0, bytes);
}

void bench_release(void) {
    while (latest) {
        allocation *block = latest;
        latest = block->earlier;
        free(block);
    }
}

uint64_t bench_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    const uint64_t mixed = (*state ^ *state >> 32) * 0x9E3779B97F4A7C15U;
    return mixed ^ mixed >> 29;
}

void bench_fill(void *data, size_t bytes, uint64_t seed) {
    char *out = data;
    uint64_t word = bench_random(&seed);
    const uint64_t step = bench_random(&seed) | 1;
    for (; bytes >= sizeof word; bytes -= sizeof word, out += sizeof word, word += step)
        memcpy(out, &word, sizeof word);
    memcpy(out, &word, bytes);
}

bool bench_filled(const void *data, size_t bytes, uint64_t seed) {
    const char *in = data;
    uint64_t word = bench_random(&seed);
    const uint64_t step = bench_random(&seed) | 1;
    uint64_t difference = 0;
    for (uint64_t found; bytes >= sizeof word; bytes -= sizeof word, in += sizeof word, word += step) {
        memcpy(&found, in, sizeof found);
        difference |= found ^ word;
    }
    return difference == 0 && memcmp(in, &word, bytes) == 0;
}

int *bench_shuffled(size_t count, uint64_t seed) {
    int *numbers = bench_alloc(count * sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        const size_t place = bench_random(&seed) % (i + 1);
        numbers[i] = numbers[place];
        numbers[place] = (int)i;
    }
    return numbers;
}

/* Volatile, so that the compiler drops neither the stores nor the loads. */
static volatile unsigned char nothing, sink;

void bench_rewrite(void *data, size_t bytes) {
    unsigned char *out = data;
    const unsigned char change = nothing;
    for (size_t i = 0; i < bytes; i++)
        out[i] ^= change;
}

void bench_read(const void *data, size_t bytes) {
    const unsigned char *in = data;
    unsigned char seen = 0;
    for (size_t i = 0; i < bytes; i++)
        seen |= in[i];
    sink = seen;
}

MSV_INLINE void touch_rows(double *first, size_t rows, size_t length, size_t stride, bool writes) {
    typedef uint64_t __attribute__((may_alias)) word;
    const word change = nothing;
    word seen = 0;
    for (size_t row = 0; row < rows; row++) {
        word *words = (word *)(first + row * stride);
        for (size_t i = 0; i < length; i++) {
            if (writes)
                words[i] ^= change;
            else
                seen |= words[i];
        }
    }
    sink = seen != 0;
}

void bench_touch_rows(double *first, size_t rows, size_t length, size_t stride, bool writes) {
    if (length == 1)
        touch_rows(first, rows, 1, stride, writes);
    else
        touch_rows(first, rows, length, stride, writes);
}
