/* Sorts keys across ranks: all agree on splitters from a sample, and each key goes to its range's rank. */
#ifndef TWINS_SAMPLE_SORT_MISSIVE_H
#define TWINS_SAMPLE_SORT_MISSIVE_H

#include "sample_sort.h"

static inline void sort_with_missive(msv_comm *comm, sorter *s) {
    draw_sample(s);
    msv_allgather(comm, msv_span(s->sample, SAMPLES), msv_into(&s->samples));
    find_homes(s);
    msv_route(comm, msv_of(s->keys), msv_of(s->homes), msv_into(&s->keys));
    sort_locally(s);
}

#endif
