#include "pending.h"

#include <stdlib.h>

enum {
    EACH = 2, /* requests of a trial */
    AT_ONCE = 16
};

typedef struct waiting {
    trial *trials;
    msv_request **requests;
    msv_status *statuses;
    size_t *indices;
} waiting;

/* Runs one of the calls on some of the requests. Lists what it finished, and gives their number. */
static size_t finish_some(const waiting *all, size_t first, size_t count, dice *own) {
    msv_request **requests = all->requests + first;
    size_t *indices = all->indices;
    switch (dice_below(own, 8)) {
    case 0:
        indices[0] = 0;
        all->statuses[0] = msv_wait(requests);
        return 1;
    case 1:
        indices[0] = 0;
        return msv_test(requests, .status = all->statuses);
    case 2:
        indices[0] = msv_wait_any(requests, count, .status = all->statuses);
        return 1;
    case 3:
        indices[0] = msv_test_any(requests, count, .status = all->statuses);
        return indices[0] != MSV_NO_INDEX;
    case 4:
        return msv_wait_some(requests, count, indices, .status = all->statuses);
    case 5:
        return msv_test_some(requests, count, indices, .status = all->statuses);
    case 6:
        msv_wait_all(requests, count, .status = all->statuses);
        break;
    default:
        if (!msv_test_all(requests, count, .status = all->statuses))
            return 0;
    }
    for (size_t i = 0; i < count; i++)
        indices[i] = i;
    return count;
}

static const char *finish_all(const waiting *all, size_t count, dice *own) {
    for (size_t i = 0; i < count; i++)
        all->requests[i] = all->trials[i / EACH].requests[i % EACH];
    for (;;) {
        size_t first = dice_below(own, count);
        size_t skipped = 0;
        for (; skipped < count && !all->requests[first]; skipped++)
            first = (first + 1) % count;
        if (skipped == count)
            return NULL;
        const size_t range = 1 + dice_below(own, count - first < AT_ONCE ? count - first : AT_ONCE);
        const size_t finished = finish_some(all, first, range, own);
        for (size_t i = 0; i < finished; i++) {
            const size_t index = first + all->indices[i];
            if (all->indices[i] >= range || all->requests[index])
                return "a wait or a test named a request that it had not finished";
            trial *owner = &all->trials[index / EACH];
            if (owner->requests[index % EACH])
                owner->statuses[index % EACH] = all->statuses[i];
            owner->requests[index % EACH] = NULL;
        }
    }
}

const char *trials_finish(trial *trials, size_t count, dice *own) {
    if (count == 0)
        return NULL;
    msv_status statuses[AT_ONCE];
    size_t indices[AT_ONCE];
    const waiting all = {trials, (msv_request **)calloc(count * EACH, sizeof(msv_request *)), statuses,
                         indices};
    if (!all.requests)
        return "no memory for a list of requests";
    const char *problem = finish_all(&all, count * EACH, own);
    free((void *)all.requests);
    for (size_t i = 0; i < count; i++) {
        if (!problem && (trials[i].requests[0] || trials[i].requests[1]))
            problem = "a wait or a test finished a request without naming it";
        if (!problem)
            problem = trial_check(&trials[i]);
        trial_close(&trials[i]);
    }
    return problem;
}
