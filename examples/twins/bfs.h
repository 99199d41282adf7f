/* Breadth-first search: the graph, the local step, and the check. */
#ifndef TWINS_BFS_H
#define TWINS_BFS_H

#include "words.h"

enum { DEGREE = 3, UNREACHED = -1 };

/* Each rank owns `share` consecutive vertices. */
typedef struct search {
    uint64_t first, share, vertices;
    uint64_t reach; /* how far ahead an edge may lead */
    int level;
    msv_vec(int) levels; /* of the rank's own vertices */
    words frontier;      /* own vertices that an edge has just led to */
    words next;          /* where their edges lead */
    words spare;         /* for plain MPI, which sends those from a second array */
    msv_vec(int) owners; /* of `next` */
} search;

/* A short reach makes a deep graph with small frontiers, and a long one a shallow graph with large ones. */
static inline uint64_t edge_end(const search *s, uint64_t vertex, int edge) {
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): no graph is empty */
    return (vertex + 1 + scramble(vertex * DEGREE + (uint64_t)edge) % s->reach) % s->vertices;
}

/* The search starts from vertex 0. */
static inline void search_start(search *s, int rank, int ranks, size_t share, size_t reach) {
    s->first = (uint64_t)rank * share;
    s->share = share;
    s->vertices = (uint64_t)ranks * share;
    s->reach = reach;
    s->level = 0;
    s->levels.len = s->frontier.len = 0;
    while (s->levels.len < share)
        msv_vec_push(&s->levels, UNREACHED);
    if (rank == 0)
        msv_vec_push(&s->frontier, 0);
}

/* Marks the new vertices of the frontier, lists their edges' ends, and says whether there were any. */
static inline bool expand(search *s) {
    s->next.len = s->owners.len = 0;
    for (size_t i = 0; i < s->frontier.len; i++) {
        int *level = &s->levels.data[s->frontier.data[i] - s->first];
        if (*level != UNREACHED)
            continue;
        *level = s->level;
        for (int edge = 0; edge < DEGREE; edge++) {
            const uint64_t end = edge_end(s, s->frontier.data[i], edge);
            msv_vec_push(&s->next, end);
            msv_vec_push(&s->owners, (int)(end / s->share));
        }
    }
    s->level++;
    return s->next.len > 0;
}

/* Compares this rank's levels with those of a search of the whole graph with one queue. */
static inline bool levels_are_right(const search *s) {
    msv_vec(int) levels = {0};
    words queue = {0};
    msv_vec_push(&queue, 0);
    do
        msv_vec_push(&levels, levels.len ? UNREACHED : 0);
    while (levels.len < s->vertices);
    for (size_t head = 0; head < queue.len; head++) {
        for (int edge = 0; edge < DEGREE; edge++) {
            const uint64_t end = edge_end(s, queue.data[head], edge);
            if (levels.data[end] == UNREACHED) {
                levels.data[end] = levels.data[queue.data[head]] + 1;
                msv_vec_push(&queue, end);
            }
        }
    }
    bool right = true;
    for (size_t i = 0; i < s->share; i++)
        right &= s->levels.data[i] == levels.data[s->first + i];
    msv_vec_free(&levels);
    msv_vec_free(&queue);
    return right;
}

static inline void search_free(search *s) {
    msv_vec_free(&s->levels);
    msv_vec_free(&s->frontier);
    msv_vec_free(&s->next);
    msv_vec_free(&s->spare);
    msv_vec_free(&s->owners);
}

#endif
