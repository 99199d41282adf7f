/* What the tests that run the model of bench/verify/model share. */
#ifndef MSV_TESTS_SUPPORT_TRIALS_H
#define MSV_TESTS_SUPPORT_TRIALS_H

#include "model/trial.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

/* Fails with the text of a check of the model, unless that is NULL. */
#define assert_no_problem(check)              \
    do {                                      \
        const char *const problem_ = (check); \
        if (problem_)                         \
            fail_msg("%s", problem_);         \
    } while (0)

/* Fails unless the latest error of `comm` has this code and these words. Then forgets it. */
#define assert_error(comm, code, words) assert_no_problem(test_take_error(comm, code, words))
const char *test_take_error(msv_comm *comm, msv_code code, const char *words);

#endif
