/* Filling memory that another core has read and will read again. An ordinary store first fetches the line's
 * old content, which is slow between dies. One long string move (rep movsb) takes whole lines without that
 * read for ownership, so it pays to build a piece in private memory and move it over. */
#ifndef MSV_DATA_PACK_PUBLISH_H
#define MSV_DATA_PACK_PUBLISH_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MSV_PUBLISH_MIN = 2560,        /* shorter string moves fetch, as stores do */
    MSV_PUBLISH_MIN_STAGED = 4096, /* staging costs one more copy */
    MSV_PUBLISH_STAGING = 16384    /* the private buffer, which should stay in the L1 cache */
};

/* Whether this processor has such a move. */
bool msv_publishing_pays(void);

/* memcpy by that move. It is fastest where both addresses lie equally far into a cache line. */
void msv_publish(void *to, const void *from, size_t bytes);

#endif
