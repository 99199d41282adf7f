#include "harness/registry.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static bench_entry *lists[BENCH_LISTS];

static bool precedes(const bench_entry *a, const bench_entry *b) {
    return a->order != b->order ? a->order < b->order : strcmp(a->name, b->name) < 0;
}

void bench_enlist(bench_list list, bench_entry *entry) {
    bench_entry **place = &lists[list];
    while (*place && precedes(*place, entry))
        place = &(*place)->next;
    entry->next = *place;
    *place = entry;
}

const bench_entry *bench_first(bench_list list) {
    return lists[list];
}

const bench_entry *bench_find(bench_list list, const char *name) {
    const bench_entry *entry = lists[list];
    while (entry && strcmp(entry->name, name) != 0)
        entry = entry->next;
    return entry;
}

void bench_print_list(bench_list list) {
    for (const bench_entry *entry = lists[list]; entry; entry = entry->next)
        printf("  %-27s %s\n", entry->name, entry->description);
}
