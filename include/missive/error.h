/** @file
 * By default an error prints its call site and cause, and ends the job. A library can ask for errors to
 * be returned instead.
 *
 * @code
 * int steps = 0;
 * msv_on_error(world, MSV_ERRORS_RETURN);
 * if (msv_bcast(world, msv_one(steps), .root = 99).error)
 *     fprintf(stderr, "%s\n", msv_error_text(world));
 * @endcode
 *
 * Here a NULL communicator stands for this thread's calls that have none, such as those on vectors and
 * layouts.
 */
#ifndef MISSIVE_ERROR_H
#define MISSIVE_ERROR_H

#include <missive/core.h>

/** What an error does. */
typedef enum msv_error_mode {
    MSV_ERRORS_ABORT, /**< Print it and end the whole job with a non-zero status. */
    MSV_ERRORS_RETURN /**< Keep it. The status holds the code, and calls that give a value give zero. */
} msv_error_mode;

/** Sets the error mode of `comm`. Communicators made from this one inherit it. */
MSV_API void msv_on_error(msv_comm *comm, msv_error_mode mode);
/** The code of the latest error, or #MSV_OK. */
MSV_API msv_code msv_error_code(const msv_comm *comm);
/** The text of the latest error, or "". It lasts until the next error. */
MSV_API const char *msv_error_text(const msv_comm *comm);
/** Forgets the latest error. */
MSV_API void msv_error_clear(msv_comm *comm);

#endif
