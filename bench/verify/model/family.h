/* What the three families of operations give to trial.c, and share. */
#ifndef MODEL_FAMILY_H
#define MODEL_FAMILY_H

#include "trial.h"

void movement_prepare(trial *self);
void movement_start(trial *self);
void reduction_prepare(trial *self);
void reduction_start(trial *self);
void message_prepare(trial *self);
void message_start(trial *self);

/* The blocking or the non-blocking form of a call, as the plan says. */
#define TRIAL_CALL(self, name, ...)                                                    \
    ((self)->plan.nonblocking ? (void)((self)->requests[0] = msv_i##name(__VA_ARGS__)) \
                              : (void)((self)->statuses[0] = msv_##name(__VA_ARGS__)))

/* The size of a block that varies, which `key` names. */
size_t trial_varied_count(const trial *self, uint64_t key);
/* The share of `rank` when `total` is cut evenly. */
size_t trial_even_share(const trial *self, size_t total, int rank);
placing trial_draw_placing(trial *self, bool has_own_block);

/* Opens and loads integers, one for each rank, times `scale`, for a call to read. */
void trial_give_integers(trial *self, role which, const size_t *values, size_t scale);
/* Opens a destination that should get those. */
void trial_expect_integers(trial *self, role which, const size_t *values, size_t scale);

/* Opens RECV for `arriving` elements and a source for `leaving`, apart or from one address. Gives the
 * operand to write the source's content to and load, and sets where in RECV the arrivals start. */
operand *trial_open_both(trial *self, bool same_start, size_t leaving, unsigned send_forms, size_t arriving,
                         unsigned recv_forms, size_t *first);
void trial_expect_count(trial *self, size_t count);

#endif
