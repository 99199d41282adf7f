/* The public calls that finish requests. */
#include "ops/request/request.h"

#include <missive/request.h>

static msv_status *status_at(const msv_wait_options *options, size_t index) {
    return options && options->status ? &options->status[index] : NULL;
}

MSV_INLINE msv_code finish(msv_request **request, msv_status *out) {
    if (*request && !out) {
        const msv_code error = msv_request_discard(*request);
        *request = NULL;
        return error;
    }
    const msv_status status = *request ? msv_request_finish(*request) : msv_no_message();
    *request = NULL;
    if (out)
        *out = msv_status_copy(&status);
    return status.error;
}

typedef enum entry { ENTERED, ALL_NULL, REFUSED } entry;

/* Enters on the communicator of the first request. */
static entry enter(msv_call *call, msv_request **requests, size_t count, const char *name, msv_site site) {
    if (count && !requests) {
        msv_fail(name, site, MSV_ERR_ARGUMENT, "the address of the requests is NULL");
        return REFUSED;
    }
    for (size_t i = 0; i < count; i++)
        if (requests[i])
            return msv_call_enter(call, requests[i]->call->comm, name, site) ? ENTERED : REFUSED;
    return ALL_NULL;
}

static void advance(msv_call *call, msv_request **requests, size_t count, msv_await_mode mode, bool waits) {
    if (waits)
        msv_await_many(call, requests, count, mode);
    else
        msv_poll(call, requests, count);
}

static bool all_done(msv_request *const *requests, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (requests[i] && requests[i]->pending)
            return false;
    return true;
}

/* Finishes all or none, and gives the first error in `*error`. */
MSV_INLINE bool finish_all(msv_request **requests, size_t count, msv_status *statuses, const char *name,
                           msv_site site, bool waits, msv_code *error) {
    msv_call call;
    const entry entered = enter(&call, requests, count, name, site);
    *error = entered == REFUSED ? MSV_ERR_STATE : MSV_OK;
    if (entered == REFUSED) {
        for (size_t i = 0; statuses && i < count; i++)
            statuses[i] = msv_call_refused();
        return true;
    }
    if (entered == ENTERED)
        advance(&call, requests, count, MSV_AWAIT_ALL, waits);
    const bool done = waits || all_done(requests, count);
    for (size_t i = 0; done && i < count; i++) {
        const msv_code code = finish(&requests[i], statuses ? &statuses[i] : NULL);
        *error = *error ? *error : code;
    }
    if (entered == ENTERED)
        msv_call_end(&call);
    return done;
}

/* Finishes up to `most` of those that are done. */
static size_t finish_some(msv_request **requests, size_t count, size_t *indices, size_t most,
                          const msv_wait_options *options, const char *name, msv_site site, bool waits) {
    msv_call call;
    if (enter(&call, requests, count, name, MSV_SITE(options, site)) != ENTERED)
        return 0;
    size_t finished = 0;
    if (indices || msv_call_fail(&call, MSV_ERR_ARGUMENT, "the array for the indices is NULL")) {
        advance(&call, requests, count, MSV_AWAIT_ANY, waits);
        /* Each call searches the whole array, so it is worth as long a wait for what is still arriving. */
        if (most > 1 && count > 64)
            msv_take_in(&call, count / 32);
        for (size_t i = 0; i < count && finished < most; i++) {
            if (!requests[i] || requests[i]->pending)
                continue;
            (void)finish(&requests[i], status_at(options, finished));
            indices[finished++] = i;
        }
    }
    msv_call_end(&call);
    return finished;
}

static size_t finish_any(msv_request **requests, size_t count, const msv_wait_options *options,
                         const char *name, msv_site site, bool waits) {
    size_t index = MSV_NO_INDEX;
    if (!finish_some(requests, count, &index, 1, options, name, site, waits) && status_at(options, 0))
        *status_at(options, 0) = msv_no_message();
    return index;
}

msv_status msv_wait_at(msv_request **request, const msv_options *options, msv_site site) {
    msv_status status;
    msv_code error = MSV_OK;
    (void)finish_all(request, 1, &status, "msv_wait", MSV_SITE(options, site), true, &error);
    return status;
}

bool msv_test_at(msv_request **request, const msv_wait_options *options, msv_site site) {
    msv_code error = MSV_OK;
    return finish_all(request, 1, status_at(options, 0), "msv_test", MSV_SITE(options, site), false, &error);
}

msv_code msv_wait_all_at(msv_request **requests, size_t count, const msv_wait_options *options,
                         msv_site site) {
    msv_code error = MSV_OK;
    (void)finish_all(requests, count, status_at(options, 0), "msv_wait_all", MSV_SITE(options, site), true,
                     &error);
    return error;
}

bool msv_test_all_at(msv_request **requests, size_t count, const msv_wait_options *options, msv_site site) {
    msv_code error = MSV_OK;
    return finish_all(requests, count, status_at(options, 0), "msv_test_all", MSV_SITE(options, site), false,
                      &error);
}

size_t msv_wait_any_at(msv_request **requests, size_t count, const msv_wait_options *options, msv_site site) {
    return finish_any(requests, count, options, "msv_wait_any", site, true);
}

size_t msv_test_any_at(msv_request **requests, size_t count, const msv_wait_options *options, msv_site site) {
    return finish_any(requests, count, options, "msv_test_any", site, false);
}

size_t msv_wait_some_at(msv_request **requests, size_t count, size_t *indices,
                        const msv_wait_options *options, msv_site site) {
    return finish_some(requests, count, indices, count, options, "msv_wait_some", site, true);
}

size_t msv_test_some_at(msv_request **requests, size_t count, size_t *indices,
                        const msv_wait_options *options, msv_site site) {
    return finish_some(requests, count, indices, count, options, "msv_test_some", site, false);
}

msv_status msv_cancel_at(msv_request **request, const msv_options *options, msv_site site) {
    msv_call call;
    const entry entered = enter(&call, request, 1, "msv_cancel", MSV_SITE(options, site));
    msv_status status = entered == REFUSED ? msv_call_refused() : msv_no_message();
    if (entered != ENTERED)
        return status;
    const msv_call *start = (*request)->call;
    if (((*request)->kind->cancel && (*request)->kind->cancel(*request)) ||
        msv_call_fail(&call, MSV_ERR_ARGUMENT, "only a receive can be cancelled, and this is the %s at %s:%d",
                      start->name, start->site.file, start->site.line)) {
        msv_await(&call, *request);
        (void)finish(request, &status);
    }
    return msv_call_leave(&call, status);
}
