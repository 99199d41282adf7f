/* Many trials at once. */
#ifndef MODEL_PENDING_H
#define MODEL_PENDING_H

#include "trial.h"

/* Finishes started trials in an order of this rank's own, through all the calls that wait or test. Then
 * checks and closes them. Gives NULL, or the first thing that was wrong. */
const char *trials_finish(trial *trials, size_t count, dice *own);

#endif
