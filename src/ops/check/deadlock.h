/* Proving that ranks on a node wait for each other.
 *
 * A rank whose wait has stopped moving posts a stall, with a new number whenever something has moved. It
 * reads its peers' numbers, polls, finds nothing, and posts those too. Once two ranks have each polled after
 * seeing the other's current stall, nothing is under way between them, and neither starts anything while it
 * waits. So if one still needs a message or a receive of the other's, or a collective that the other has not
 * started, it is held until the other leaves its wait. That stays true however late it is read, which is why
 * a stall is never taken back and a stopped rank misleads nobody. Ranks that hold each other are deadlocked.
 */
#ifndef MSV_OPS_CHECK_DEADLOCK_H
#define MSV_OPS_CHECK_DEADLOCK_H

#include "ops/check/wait_text.h"

typedef struct msv_stalling {
    uint64_t number; /* 0 at the start of a wait */
    uint64_t events;
    unsigned proofs;
} msv_stalling;

/* Polls once, posts this rank's stall, and ends the job if it is deadlocked. */
void msv_deadlock_look(msv_stalling *stalling, const msv_waiting *waiting);

#endif
