/** @file
 * Finishing what a non-blocking call started. Requests advance inside any Missive call that waits or
 * tests, on any communicator. On a node they also advance while the rank is elsewhere.
 *
 * @code
 * int me = msv_rank(world), sum = 0;
 * msv_request *pending[2];
 * pending[0] = msv_iallreduce(world, msv_one(me), msv_one(sum), MSV_SUM);
 * pending[1] = msv_ibarrier(world);
 * msv_wait_all(pending, 2);
 * @endcode
 *
 * A request that a call finishes is freed, and its handle set to NULL. NULL handles are skipped.
 *
 * `request` is a handle that a non-blocking call returned, and `requests` an array of `count` of them.
 * `indices` has room for `count` entries.
 */
#ifndef MISSIVE_REQUEST_H
#define MISSIVE_REQUEST_H

#include <missive/core.h>

/** What msv_wait_any() and msv_test_any() give when they finish nothing. */
#define MSV_NO_INDEX SIZE_MAX

/** Options of the calls on requests that do not return a status. */
typedef struct msv_wait_options {
    MSV_OPTIONS_HEAD_;
    /** Gets the status of a test or an "any"; an array with one for each request in an "all", and one for
     * each index in a "some". */
    msv_status *status;
} msv_wait_options;

/** `msv_wait(&request)` finishes a request and gives its status. */
#define msv_wait(...) MSV_CALL1_(msv_wait_at, msv_options, __VA_ARGS__, )
/** `msv_test(&request)` finishes a request if that needs no wait, and says whether it did. */
#define msv_test(...) MSV_CALL1_(msv_test_at, msv_wait_options, __VA_ARGS__, )
/** `msv_wait_all(requests, count)` finishes all, and gives the first error among them. */
#define msv_wait_all(...) MSV_CALL2_(msv_wait_all_at, msv_wait_options, __VA_ARGS__, )
/** `msv_test_all(requests, count)` finishes all or none, and says which. */
#define msv_test_all(...) MSV_CALL2_(msv_test_all_at, msv_wait_options, __VA_ARGS__, )
/** `msv_wait_any(requests, count)` finishes one and gives its index; #MSV_NO_INDEX if all are NULL. */
#define msv_wait_any(...) MSV_CALL2_(msv_wait_any_at, msv_wait_options, __VA_ARGS__, )
/** `msv_test_any(requests, count)` is the same, but gives #MSV_NO_INDEX instead of waiting. */
#define msv_test_any(...) MSV_CALL2_(msv_test_any_at, msv_wait_options, __VA_ARGS__, )
/** `msv_wait_some(requests, count, indices)` finishes all that are ready, at least one unless all are
 * NULL. It stores their indices and gives their number. */
#define msv_wait_some(...) MSV_CALL3_(msv_wait_some_at, msv_wait_options, __VA_ARGS__, )
/** `msv_test_some(requests, count, indices)` is the same, but may give 0 instead of waiting. */
#define msv_test_some(...) MSV_CALL3_(msv_test_some_at, msv_wait_options, __VA_ARGS__, )
/** `msv_cancel(&request)` finishes a receive: at once, with `cancelled` set in the status, if nothing has
 * matched it, and otherwise by receiving the message. */
#define msv_cancel(...) MSV_CALL1_(msv_cancel_at, msv_options, __VA_ARGS__, )

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_status msv_wait_at(msv_request **request, const msv_options *options, msv_site site);
MSV_API bool msv_test_at(msv_request **request, const msv_wait_options *options, msv_site site);
MSV_API msv_code msv_wait_all_at(msv_request **requests, size_t count, const msv_wait_options *options,
                                 msv_site site);
MSV_API bool msv_test_all_at(msv_request **requests, size_t count, const msv_wait_options *options,
                             msv_site site);
MSV_API size_t msv_wait_any_at(msv_request **requests, size_t count, const msv_wait_options *options,
                               msv_site site);
MSV_API size_t msv_test_any_at(msv_request **requests, size_t count, const msv_wait_options *options,
                               msv_site site);
MSV_API size_t msv_wait_some_at(msv_request **requests, size_t count, size_t *indices,
                                const msv_wait_options *options, msv_site site);
MSV_API size_t msv_test_some_at(msv_request **requests, size_t count, size_t *indices,
                                const msv_wait_options *options, msv_site site);
MSV_API msv_status msv_cancel_at(msv_request **request, const msv_options *options, msv_site site);
/** @} */

#endif
