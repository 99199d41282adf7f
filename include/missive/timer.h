/** @file
 * Timers for the program's own phases. With `MISSIVE_PROFILE=1` they appear in the table that is printed at
 * the end, each above the timers and calls inside it. Without it they do nothing.
 *
 * @code
 * double residual = 0.5;
 * msv_timer_begin(world, "solve");
 * residual = msv_max(world, residual);
 * msv_timer_end(world, "solve");
 * @endcode
 *
 * Timers do not communicate, and each thread has its own.
 *
 * `name` is a string, under which the table shows the timer. Both calls return an #msv_code.
 */
#ifndef MISSIVE_TIMER_H
#define MISSIVE_TIMER_H

#include <missive/core.h>

/** How many timers may be running at once in a thread. */
#define MSV_TIMER_DEPTH 32

/** `msv_timer_begin(comm, name)` starts a timer inside the one that is running. The name is copied. Calls on
 * any communicator count towards it; `comm` gets its errors. */
#define msv_timer_begin(...) MSV_CALL2_(msv_timer_begin_at, msv_options, __VA_ARGS__, )
/** `msv_timer_end(comm, name)` stops the innermost timer, which must have that name. */
#define msv_timer_end(...) MSV_CALL2_(msv_timer_end_at, msv_options, __VA_ARGS__, )

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_code msv_timer_begin_at(msv_comm *comm, const char *name, const msv_options *options,
                                    msv_site site);
MSV_API msv_code msv_timer_end_at(msv_comm *comm, const char *name, const msv_options *options,
                                  msv_site site);
/** @} */

#endif
