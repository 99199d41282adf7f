/* Tests that every rank of a job runs together.
 *
 *     static void sums_ones(void **state) {
 *         (void)state;
 *         assert_int_equal(msv_sum(test_world(), 1), msv_size(test_world()));
 *     }
 *
 *     RANK_TESTS(scalar, cmocka_unit_test(sums_ones));
 *
 * Before each test the generator of test.h is seeded from the test's name, alike on all ranks, and errors
 * are set to abort. After it the ranks synchronise. The first failed assertion on any rank ends the job.
 */
#ifndef MSV_TESTS_SUPPORT_RANKS_H
#define MSV_TESTS_SUPPORT_RANKS_H

#include "support/test.h"

#include <missive.h>

/* The communicator of the whole job. */
msv_comm *test_world(void);

typedef struct test_group {
    const char *name;
    const struct CMUnitTest *tests;
    size_t count;
    struct test_group *next;
} test_group;

void test_register(test_group *group);

#define RANK_TESTS(group, ...)                                        \
    static test_group group##_group;                                  \
    __attribute__((constructor)) static void register_##group(void) { \
        test_register(&group##_group);                                \
    }                                                                 \
    static const struct CMUnitTest group##_tests[] = {__VA_ARGS__};   \
    static test_group group##_group = {#group, group##_tests,         \
                                       sizeof group##_tests / sizeof group##_tests[0], NULL}

#endif
