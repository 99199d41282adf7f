/* The arenas that this process has made, as the kernel sees them. */
#ifndef MSV_TESTS_SUPPORT_ARENAS_H
#define MSV_TESTS_SUPPORT_ARENAS_H

#include <stddef.h>

typedef struct arena_census {
    size_t count;
    size_t most_bytes; /* of one: its length, or the memory behind it if that is more */
    int descriptor;    /* of the last */
} arena_census;

arena_census count_arenas(void);

#endif
