/* The elements that stay on their rank in a route of an array into itself. They are never packed: each moves
 * straight to its new place, if that differs from its old one. */
#ifndef MSV_PATTERN_EXCHANGE_STAYING_H
#define MSV_PATTERN_EXCHANGE_STAYING_H

#include "pattern/exchange/peers.h"

/* Some of an array's indices, in rising order. */
typedef struct msv_picks {
    const size_t *indices;
    size_t count;
} msv_picks;

typedef struct msv_staying {
    size_t total, size; /* the array's elements, and the bytes of each */
    msv_picks leaving;  /* the rest stay */
} msv_staying;

/* Finds the elements, of `size` bytes each, whose entry in `to` is not this rank. */
bool msv_staying_find(msv_workspace *work, msv_peers to, size_t size, msv_staying *staying);

static inline size_t msv_staying_bytes(const msv_staying *staying) {
    return (staying->total - staying->leaving.count) * staying->size;
}

/* Closes the gaps of those that left, so that the rest lie in their order from `offset` bytes on. */
void msv_staying_close_up(const msv_staying *staying, char *array, size_t offset);

#endif
