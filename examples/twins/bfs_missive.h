/* Searches a graph level by level, sending each edge's end to the rank that owns it. */
#ifndef TWINS_BFS_MISSIVE_H
#define TWINS_BFS_MISSIVE_H

#include "bfs.h"

static inline void search_with_missive(msv_comm *comm, search *s) {
    while (msv_any(comm, expand(s)))
        msv_route(comm, msv_of(s->next), msv_of(s->owners), msv_into(&s->frontier));
}

#endif
