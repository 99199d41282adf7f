/* A few fields of each struct, in one pass. There is a loop for each number of moves of each width, so that
 * it is as fast as a hand-written loop over those fields. */
#include "data/pack/kernels.h"

#include <string.h>

enum { MAX_OF_16 = 4, MAX_OF_8 = 2, MAX_OF_4 = 2 };
_Static_assert(MAX_OF_16 + MAX_OF_8 + MAX_OF_4 == MSV_FIELD_MOVES, "each width has its own places");

static const struct {
    size_t bytes, first, max;
} widths[MSV_FIELD_WIDTHS] = {
    {16, 0, MAX_OF_16}, {8, MAX_OF_16, MAX_OF_8}, {4, MAX_OF_16 + MAX_OF_8, MAX_OF_4}};

bool msv_fields_add(msv_fields *fields, ptrdiff_t offset, size_t start, size_t bytes) {
    for (size_t w = 0; w < MSV_FIELD_WIDTHS; w++) {
        const size_t width = widths[w].bytes;
        if (bytes < width)
            continue;
        /* The last move may overlap the one before. */
        for (size_t done = 0; done < bytes; done += width) {
            const size_t at = msv_min_size(done, bytes - width);
            if (fields->counts[w] == widths[w].max)
                return false;
            const size_t place = widths[w].first + fields->counts[w]++;
            fields->to[MSV_PACKING][place] = (ptrdiff_t)(start + at);
            fields->last = fields->to[MSV_UNPACKING][place] = offset + (ptrdiff_t)at;
        }
        return true;
    }
    return false;
}

/* Where each move of the first struct goes and comes from. */
typedef struct move_addresses {
    char *to[MSV_FIELD_MOVES];
    const char *from[MSV_FIELD_MOVES];
} move_addresses;

MSV_INLINE void prefetch_item(ptrdiff_t last, const char *array, ptrdiff_t item, ptrdiff_t ahead,
                              msv_way way) {
    if (ahead) {
        msv_prefetch(array, item + ahead, way);
        msv_prefetch(array, item + ahead + last, way);
    }
}

#define MOVE_SOME(moves, first, bytes)                                          \
    _Pragma("GCC unroll 4") for (size_t k = first; k != (first) + (moves); k++) \
        memcpy(at.to[k] + out, at.from[k] + in, bytes)

#define KEY(of_16, of_8, of_4) (((of_16) * (MAX_OF_8 + 1) + (of_8)) * (MAX_OF_4 + 1) + (of_4))
#define CASE(of_16, of_8, of_4)                                                    \
    case KEY(of_16, of_8, of_4):                                                   \
        for (ptrdiff_t out = 0, in = 0; left--; out += to_step, in += from_step) { \
            prefetch_item(last, array, packs ? in : out, ahead, way);              \
            MOVE_SOME(of_16, 0, 16);                                               \
            MOVE_SOME(of_8, MAX_OF_16, 8);                                         \
            MOVE_SOME(of_4, MAX_OF_16 + MAX_OF_8, 4);                              \
        }                                                                          \
        break;
#define CASES_OF_4(of_16, of_8) CASE(of_16, of_8, 0) CASE(of_16, of_8, 1) CASE(of_16, of_8, 2)
#define CASES_OF_8(of_16) CASES_OF_4(of_16, 0) CASES_OF_4(of_16, 1) CASES_OF_4(of_16, 2)

void msv_fields_move(const msv_fields *fields, char *array, char *packed, const msv_loop *items,
                     ptrdiff_t ahead, msv_way way) {
    const bool packs = way == MSV_PACKING;
    const ptrdiff_t to_step = packs ? (ptrdiff_t)items->pitch : items->stride;
    const ptrdiff_t from_step = packs ? items->stride : (ptrdiff_t)items->pitch;
    size_t left = items->count;
    const ptrdiff_t last = fields->last;
    move_addresses at;
#pragma GCC unroll 8
    for (size_t k = 0; k < MSV_FIELD_MOVES; k++) {
        at.to[k] = (packs ? packed : array) + fields->to[way][k];
        at.from[k] = (packs ? array : packed) + fields->to[!way][k];
    }
    switch (KEY(fields->counts[0], fields->counts[1], fields->counts[2])) {
        CASES_OF_8(0)
        CASES_OF_8(1)
        CASES_OF_8(2)
        CASES_OF_8(3)
        CASES_OF_8(4)
    default:
        break;
    }
}
