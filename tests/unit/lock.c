/* The biased lock under stress. ThreadSanitizer cannot check it, since it does not know membarrier. */
#include "base/lock.h"
#include "support/test.h"

#include <missive.h>
#include <sched.h>

typedef struct guarded {
    msv_lock lock;
    volatile uint64_t count; /* loses a step if two threads are ever inside */
    _Atomic uint64_t by_others;
    atomic_int running;
} guarded;

static void step(guarded *shared) {
    const uint64_t seen = shared->count;
    for (volatile int i = 0; i < 4; i++) {
    }
    shared->count = seen + 1;
    msv_lock_release(&shared->lock);
}

static void *borrow(void *argument) {
    guarded *shared = argument;
    for (const double end = msv_time() + 0.003; msv_time() < end || !shared->by_others;)
        if (msv_lock_borrow(&shared->lock)) {
            step(shared);
            shared->by_others++;
        }
    shared->running--;
    return NULL;
}

static void *revoke_bias(void *argument) {
    guarded *shared = argument;
    for (int i = 0; i < 200; i++) {
        msv_lock_take(&shared->lock);
        step(shared);
        shared->by_others++;
    }
    shared->running--;
    return NULL;
}

/* Says whether the bias has lasted. */
static bool race_the_owner(int rivals) {
    guarded shared = {.running = rivals};
    msv_lock_init(&shared.lock, false);
    pthread_t threads[2];
    for (int i = 0; i < rivals; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, i ? revoke_bias : borrow, &shared), 0);
    uint64_t by_owner = 0;
    while (atomic_load_explicit(&shared.running, memory_order_relaxed)) {
        msv_lock_take(&shared.lock);
        step(&shared);
        if (++by_owner % 4096 == 0)
            (void)sched_yield();
    }
    for (int i = 0; i < rivals; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(shared.count, by_owner + shared.by_others);
    assert_false(msv_lock_is_wanted(&shared.lock));
    return msv_lock_take_biased(&shared.lock);
}

static void a_borrower_leaves_the_bias(void **state) {
    (void)state;
    for (int round = 0; round < 30; round++)
        assert_true(race_the_owner(1));
}

static void a_second_taker_revokes_it(void **state) {
    (void)state;
    for (int round = 0; round < 30; round++)
        assert_false(race_the_owner(2));
}

static void *try_to_borrow(void *lock) {
    return msv_lock_borrow(lock) ? lock : NULL;
}

static void a_held_lock_is_not_lent(void **state) {
    (void)state;
    msv_lock lock;
    msv_lock_init(&lock, true);
    msv_lock_take(&lock);
    pthread_t thread;
    void *borrowed = &lock;
    assert_true(pthread_create(&thread, NULL, try_to_borrow, &lock) == 0 &&
                pthread_join(thread, &borrowed) == 0);
    assert_null(borrowed);
    msv_lock_release(&lock);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_borrower_leaves_the_bias),
                                       cmocka_unit_test(a_second_taker_revokes_it),
                                       cmocka_unit_test(a_held_lock_is_not_lent)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
