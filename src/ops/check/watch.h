/* Watching a wait that has become long: for a deadlock, and to tell the user. */
#ifndef MSV_OPS_CHECK_WATCH_H
#define MSV_OPS_CHECK_WATCH_H

#include "ops/check/deadlock.h"

/* A wait sets `start` to 0, and leaves the rest unset. */
typedef struct msv_watch {
    double start, next_look;
    bool has_told;
    msv_stalling stalling;
} msv_watch;

/* Called after each idle turn of a wait that is not over. It may poll. */
void msv_watch_idle(msv_watch *watch, const msv_waiting *waiting, double now);

/* Tells the peers that this rank keeps polling. */
void msv_watch_show_presence(msv_context *context, double now);

#endif
