/* Watching a wait that has become long: for a deadlock, and to tell the user. */
#ifndef MSV_OPS_CHECK_WATCH_H
#define MSV_OPS_CHECK_WATCH_H

#include "ops/check/deadlock.h"

enum { MSV_UNWATCHED_RESTS = 8 };

/* A wait sets `rests` to 0, and leaves the rest unset. */
typedef struct msv_watch {
    size_t rests;
    double start, next_look;
    bool has_told;
    msv_stalling stalling;
} msv_watch;

void msv_watch_long_wait(msv_watch *watch, const msv_waiting *waiting);

/* Called each time that a wait has given its core away. It may poll. */
MSV_INLINE void msv_watch_rest(msv_watch *watch, msv_waiting waiting) {
    if (++watch->rests >= MSV_UNWATCHED_RESTS)
        msv_watch_long_wait(watch, &waiting);
}

/* Tells the peers that this rank keeps polling, and gives the time. */
double msv_watch_show_presence(msv_context *context);

#endif
