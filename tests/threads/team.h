/* A job whose ranks are threads on one node. All that they run is the library's own code, except the calls of
 * transport/net.h that set a communicator up. */
#ifndef MSV_TESTS_THREADS_TEAM_H
#define MSV_TESTS_THREADS_TEAM_H

#include "base/settings.h"

#include <missive.h>

typedef struct team_plan {
    int ranks;
    void (*program)(msv_comm *world);
    msv_threads threads;
} team_plan;

/* Settings come from the environment. */
void team_run(team_plan plan);

#endif
