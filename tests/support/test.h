/* What every test includes: cmocka, and a seeded generator. */
#ifndef MSV_TESTS_SUPPORT_TEST_H
#define MSV_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* cmocka does not declare that a failed assertion never returns, so the analyser would follow it. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_false
#undef assert_non_null
#undef assert_null
#undef fail
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#define assert_false(condition) assert_true(!(condition))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_null(pointer) assert_true((pointer) == NULL)
#define fail() __builtin_trap()
#endif

/* Whether collectives compare their ranks' calls, and so survive one rank's error. */
static inline bool collectives_are_checked(void) {
    const char *setting = getenv("MISSIVE_COLLECTIVES");
    return !setting || strcmp(setting, "mpi") != 0;
}

/* Scrambles a number: the way to give rank r's element i a value that any rank can work out. */
uint64_t test_hash(uint64_t value);

/* Restarts this thread's generator. TEST_SEED in the environment shifts every seed. */
void test_seed(uint64_t seed);
uint64_t test_random(void);
/* From 0 to `bound` - 1. */
size_t test_below(size_t bound);
/* From `min` to `max`, both included. */
size_t test_between(size_t min, size_t max);
/* Fills memory with bytes that depend on `key` alone. It draws nothing from the generator. */
void test_fill(void *memory, size_t bytes, uint64_t key);

#endif
