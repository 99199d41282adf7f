/* What a result was measured on. */
#ifndef BENCH_HARNESS_RECORD_H
#define BENCH_HARNESS_RECORD_H

#include <stdio.h>

/* Of saved results. It goes up when a column changes its meaning. */
enum { BENCH_FORMAT = 2 };

#define BENCH_FACTS(X) X(format) X(cpu) X(mpi) X(ranks) X(binding) X(transport) X(commit)

typedef enum bench_fact {
#define BENCH_FACT_INDEX(name) BENCH_FACT_##name,
    BENCH_FACTS(BENCH_FACT_INDEX)
#undef BENCH_FACT_INDEX
        BENCH_FACT_COUNT
} bench_fact;

extern const char *const bench_fact_names[BENCH_FACT_COUNT];

typedef struct bench_record {
    char facts[BENCH_FACT_COUNT][256]; /* each one line */
} bench_record;

/* Collective. It warns if ranks must share a CPU. */
void bench_record_take(bench_record *record);
/* As "# name: value" lines, on rank 0. */
void bench_record_print(const bench_record *record, FILE *out);

/* Sets `value` from the first "key: value" line of a file of the kernel's, if there is one. */
void bench_kernel_fact(const char *path, const char *key, char *value, size_t capacity);

#endif
