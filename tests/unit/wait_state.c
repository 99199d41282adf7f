/* A stall that is read while it is being rewritten comes whole or not at all. */
#include "transport/node/wait_state.h"

#include "support/test.h"

#include <pthread.h>
#include <string.h>

enum { POSTS = 2000 };

static msv_wait_state wait_state;

static void fill(msv_stall *stall, uint64_t number) {
    memset(stall, (int)(number % 251), sizeof *stall);
    stall->number = number;
    stall->peer_count = (uint32_t)(test_hash(number) % (MSV_STALL_PEERS + 1));
}

static void *post_all(void *unused) {
    for (uint64_t number = 1; number <= POSTS; number++) {
        msv_stall stall;
        fill(&stall, number);
        msv_wait_state_post(&wait_state, &stall);
    }
    return unused;
}

static void no_read_is_torn(void **state) {
    (void)state;
    msv_stall read;
    assert_false(msv_wait_state_read(&wait_state, &read));
    pthread_t owner;
    assert_int_equal(pthread_create(&owner, NULL, post_all, NULL), 0);
    for (uint64_t latest = 0; latest < POSTS;) {
        if (!msv_wait_state_read(&wait_state, &read))
            continue;
        assert_true(read.number >= latest);
        latest = read.number;
        msv_stall posted;
        fill(&posted, latest);
        assert_true(memcmp(&read, &posted,
                           offsetof(msv_stall, peers) + posted.peer_count * sizeof *posted.peers) == 0);
    }
    pthread_join(owner, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_read_is_torn)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
