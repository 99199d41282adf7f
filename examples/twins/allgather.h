/* The variable-size allgather: what needs no communication. */
#ifndef TWINS_ALLGATHER_H
#define TWINS_ALLGATHER_H

#include <missive.h>

typedef msv_vec(double) doubles;

/* Rank r has `least` + r values, and all ranks' together count up from 0. */
static inline size_t allgather_first_value(int rank, size_t least) {
    return (size_t)rank * (2 * least + (size_t)rank - 1) / 2;
}

static inline void allgather_fill(doubles *mine, int rank, size_t least) {
    mine->len = 0;
    for (size_t i = allgather_first_value(rank, least); i < allgather_first_value(rank + 1, least); i++)
        msv_vec_push(mine, (double)i);
}

static inline bool allgather_is_right(const doubles *all, int ranks, size_t least) {
    bool right = all->len == allgather_first_value(ranks, least);
    for (size_t i = 0; i < all->len; i++)
        right &= all->data[i] == (double)i;
    return right;
}

#endif
