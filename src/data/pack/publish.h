/* Filling memory that another core has read and will read again. An ordinary store first fetches the line's
 * old content, which is slow between dies. One long string move claims whole lines without it, so it pays to
 * build a piece in private memory and move it over. */
#ifndef MSV_DATA_PACK_PUBLISH_H
#define MSV_DATA_PACK_PUBLISH_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MSV_PUBLISH_LEAST = 2560,       /* shorter string moves fetch, as stores do */
    MSV_PUBLISH_LEAST_DRAFT = 4096, /* a draft costs one more copy */
    MSV_PUBLISH_DRAFT = 16384       /* the private buffer, which should stay in the nearest cache */
};

/* Whether this processor has such a move. */
bool msv_publishing_pays(void);

/* memcpy by that move. It is fastest where both addresses lie equally far into a cache line. */
void msv_publish(void *to, const void *from, size_t bytes);

#endif
