/* MISSIVE_PROFILE: timing calls, and how long they wait for late ranks. A profiled communicator's calls take
 * the guarded entry and make no quick polls, so the other paths carry nothing for it. */
#ifndef MSV_OPS_PROFILE_PROFILE_H
#define MSV_OPS_PROFILE_PROFILE_H

#include "ops/call/request.h"
#include "ops/profile/table.h"

enum { MSV_PROFILE_GROUPS = 16 };

/* Ranks whose profiles make one table. */
typedef struct msv_profile_group {
    msv_net net;
    uint32_t order;
} msv_profile_group;

typedef struct msv_profile {
    msv_profile_table table;
    msv_profile_group groups[MSV_PROFILE_GROUPS];
    size_t group_count, enrolling;
    uint32_t enrolments;
} msv_profile;

/* Around a call, under the context's lock. */
void msv_profile_enter(const msv_call *call);
void msv_profile_enter_passed_on(msv_context *context, const char *name, msv_site site);
void msv_profile_leave(msv_context *context, size_t bytes);

/* The row of the call that this thread is in, to which a request adds its bytes when it is finished. */
uint64_t msv_profile_current(void);
void msv_profile_add_bytes(msv_context *context, uint64_t key, size_t bytes);

/* The turns of one wait. */
typedef struct msv_lateness {
    double since, seconds;
    uint64_t events;
    bool is_known, is_late;
    msv_edge edge; /* the latest that a late rank had not met */
} msv_lateness;

/* Says whether the wait is timed. If so, it calls the second before each poll, and the third at its end. */
bool msv_lateness_begin(msv_lateness *lateness, const msv_call *call);
void msv_lateness_turn(msv_lateness *lateness, const msv_request *first);
void msv_lateness_end(const msv_lateness *lateness, msv_context *context);

/* Stops this thread's timers. */
void msv_profile_stop_timers(msv_context *context);

/* ---- The report ---- */

/* Collective over a profiled communicator that has no Missive parent. The context must not be locked. */
void msv_profile_enrol(const msv_comm *comm);
/* Collective over the ranks that have enrolled together, once their communicators are closed. */
void msv_profile_report(msv_context *context);

#endif
