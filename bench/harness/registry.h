/* Lists that commands, groups and benchmarks join from their own files, before main() runs. */
#ifndef BENCH_HARNESS_REGISTRY_H
#define BENCH_HARNESS_REGISTRY_H

#include <stddef.h>

/* The first member of whatever is listed. */
typedef struct bench_entry {
    const char *name;
    const char *description;
    int order; /* lists are sorted by this, then by name */
    struct bench_entry *next;
} bench_entry;

typedef enum bench_list { BENCH_COMMANDS, BENCH_GROUPS, BENCH_SWEEPS, BENCH_LISTS } bench_list;

void bench_enlist(bench_list list, bench_entry *entry);
const bench_entry *bench_first(bench_list list);
/* NULL if there is none of that name. */
const bench_entry *bench_find(bench_list list, const char *name);
/* Prints a line for each entry. */
void bench_print_list(bench_list list);

/* Defines `object` and lists it. An initialiser follows. */
#define BENCH_LISTED(list, type, object)                            \
    static type object;                                             \
    __attribute__((constructor)) static void object##_joins(void) { \
        bench_enlist(list, &(object).entry);                        \
    }                                                               \
    static type object

#endif
