#include "pattern/exchange/staying.h"

enum { BLOCK = 16 };

/* With a constant count, this is a few vector instructions. */
MSV_INLINE size_t count_others(const int *ranks, size_t count, int me) {
    unsigned others = 0;
    for (size_t i = 0; i < count; i++)
        others += ranks[i] != me;
    return others;
}

bool msv_staying_find(msv_workspace *work, msv_peers to, size_t size, msv_staying *staying) {
    const int me = work->call->comm->rank;
    const size_t in_blocks = to.count / BLOCK * BLOCK;
    size_t count = to.count > in_blocks ? count_others(to.ranks + in_blocks, to.count - in_blocks, me) : 0;
    for (size_t i = 0; i < in_blocks; i += BLOCK)
        count += count_others(to.ranks + i, BLOCK, me);
    /* Each index is written before it is known to count, so that no branch depends on a single rank. */
    size_t *indices = msv_workspace_take(work, count + 1, sizeof *indices);
    if (!indices)
        return false;
    for (size_t first = 0, found = 0; found < count; first += BLOCK) {
        if (first < in_blocks && count_others(to.ranks + first, BLOCK, me) == 0)
            continue;
        for (size_t i = first, end = msv_min_size(first + BLOCK, to.count); i < end; i++) {
            indices[found] = i;
            found += to.ranks[i] != me;
        }
    }
    *staying = (msv_staying){to.count, size, {indices, count}};
    return true;
}

/* Run `k` is what stays between the k-th element that left and the next. It moves by `offset`, less k
 * elements. */
MSV_INLINE void move_run(const msv_staying *staying, char *array, size_t offset, size_t k) {
    const msv_picks leaving = staying->leaving;
    const size_t first = k ? leaving.indices[k - 1] + 1 : 0;
    const size_t end = k < leaving.count ? leaving.indices[k] : staying->total;
    if (first < end && offset != k * staying->size)
        memmove(array + offset + (first - k) * staying->size, array + first * staying->size,
                (end - first) * staying->size);
}

/* The first runs move up, and so go last to first. The others move down. */
void msv_staying_close_up(const msv_staying *staying, char *array, size_t offset) {
    const size_t runs = staying->leaving.count + 1;
    const size_t rising = msv_min_size((offset + staying->size - 1) / staying->size, runs);
    for (size_t k = rising; k-- > 0;)
        move_run(staying, array, offset, k);
    for (size_t k = rising; k < runs; k++)
        move_run(staying, array, offset, k);
}
