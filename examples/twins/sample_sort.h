/* Sample sort: the local steps, and the check. */
#ifndef TWINS_SAMPLE_SORT_H
#define TWINS_SAMPLE_SORT_H

#include "words.h"

#include <stdlib.h>

enum { SAMPLES = 64 }; /* from each rank */

typedef struct sorter {
    words keys;
    words samples;      /* of all ranks */
    words spare;        /* for plain MPI, which sends the keys from a second array */
    msv_vec(int) homes; /* where each key belongs */
    uint64_t sample[SAMPLES];
    size_t generated;
} sorter;

static inline uint64_t key_number(int rank, size_t index) {
    return scramble((uint64_t)rank << 40 | index);
}

static inline void generate_keys(sorter *s, int rank, size_t count) {
    s->generated = count;
    s->keys.len = 0;
    for (size_t i = 0; i < count; i++)
        msv_vec_push(&s->keys, key_number(rank, i));
}

static inline int compare_keys(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static inline void draw_sample(sorter *s) {
    for (size_t i = 0; i < SAMPLES; i++)
        s->sample[i] = s->keys.len ? s->keys.data[scramble(i) % s->keys.len] : 0;
}

/* Every SAMPLES-th of the sorted samples is where a rank's keys begin. */
static inline void find_homes(sorter *s) {
    qsort(s->samples.data, s->samples.len, sizeof(uint64_t), compare_keys);
    s->homes.len = 0;
    for (size_t i = 0; i < s->keys.len; i++) {
        size_t home = 0;
        for (size_t left = s->samples.len / SAMPLES; left > 1; left -= left / 2)
            home += s->samples.data[(home + left / 2) * SAMPLES] <= s->keys.data[i] ? left / 2 : 0;
        msv_vec_push(&s->homes, (int)home);
    }
}

static inline void sort_locally(sorter *s) {
    if (s->keys.len)
        qsort(s->keys.data, s->keys.len, sizeof(uint64_t), compare_keys);
}

/* Whether the keys rise from the first rank's to the last's, and are those that were generated. */
static inline bool keys_are_sorted(msv_comm *comm, const sorter *s) {
    uint64_t last = s->keys.len ? s->keys.data[s->keys.len - 1] : 0;
    msv_exscan(comm, msv_one(last), msv_one(last), MSV_MAX);
    bool rising = true;
    uint64_t balance = 0;
    for (size_t i = 0; i < s->keys.len; last = s->keys.data[i++]) {
        rising &= last <= s->keys.data[i];
        balance += scramble(s->keys.data[i]);
    }
    for (size_t i = 0; i < s->generated; i++)
        balance -= scramble(key_number(msv_rank(comm), i));
    return msv_all(comm, rising) && msv_sum(comm, balance) == 0;
}

static inline void sorter_free(sorter *s) {
    msv_vec_free(&s->keys);
    msv_vec_free(&s->samples);
    msv_vec_free(&s->spare);
    msv_vec_free(&s->homes);
}

#endif
