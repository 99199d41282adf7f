/* What a long wait does with its core. On two ranks, of which rank 1 is late. */
#include "base/thread.h"
#include "support/scenes.h"
#include "support/tasks.h"
#include "support/wrap.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { OVERSLEEP = 4 };
static _Thread_local bool oversleeps;
static _Thread_local size_t sleep_count;

WRAP(msv_futex_wait);

/* Stretches the sleeps of a wait that has gone on for long, so that only a wake-up ends one in time. */
void wrapped_msv_futex_wait(_Atomic uint32_t *word, uint32_t value, double seconds) {
    sleep_count++;
    real_msv_futex_wait(word, value, oversleeps && seconds > 5e-4 ? OVERSLEEP : seconds);
}

/* Each gives rank 0 the time at which rank 1 came. */
typedef double meeting(msv_comm *world);

static double meet_by_message(msv_comm *world) {
    double came = msv_time();
    if (msv_rank(world) == 1)
        msv_send(world, msv_one(came), 0);
    else
        msv_recv(world, msv_one(came), 1);
    return came;
}

static double meet_by_reduction(msv_comm *world) {
    return msv_max(world, msv_time());
}

static double meet_by_broadcast(msv_comm *world) {
    double came = msv_time();
    msv_bcast(world, msv_one(came), .root = 1);
    return came;
}

static meeting *const meetings[] = {meet_by_message, meet_by_reduction, meet_by_broadcast};

static void sleeps(msv_comm *world) {
    const double start = msv_time();
    const double cpu = cpu_seconds();
    if (msv_rank(world) == 1)
        sleep_for(0.1);
    (void)meet_by_message(world);
    REQUIRE(msv_rank(world) == 1 || (sleep_count > 0 && cpu_seconds() - cpu < (msv_time() - start) / 2));
}

static void is_woken(msv_comm *world) {
    oversleeps = msv_rank(world) == 0;
    for (size_t i = 0; i < sizeof meetings / sizeof *meetings; i++) {
        if (msv_rank(world) == 1)
            sleep_for(0.05);
        const double came = meetings[i](world);
        REQUIRE(msv_time() - came < OVERSLEEP / 2.0);
    }
    oversleeps = false;
}

static void never_sleeps(msv_comm *world) {
    if (msv_rank(world) == 1)
        sleep_for(0.1);
    (void)meet_by_message(world);
    REQUIRE(sleep_count == 0);
}

static void *stay_busy(void *stop) {
    while (!atomic_load_explicit((atomic_bool *)stop, memory_order_relaxed)) {
    }
    return NULL;
}

/* A rank that yielded to the busy thread would lose a time slice in every other step. The ranks are bound,
 * and need a core each. */
static void beside_a_busy_thread(msv_comm *world) {
    enum { STEPS = 200 };
    const int cpu = sched_getcpu();
    if (msv_min(world, cpu) == msv_max(world, cpu))
        return;
    atomic_bool stop = msv_rank(world) == 1;
    pthread_t busy;
    REQUIRE(pthread_create(&busy, NULL, stay_busy, &stop) == 0);
    int slow = 0;
    for (int step = 0; step < STEPS; step++) {
        const double start = msv_time();
        while (msv_rank(world) == 1 && msv_time() < start + 250e-6) {
        }
        msv_barrier(world);
        slow += msv_time() - start > 1.5e-3;
    }
    stop = true;
    REQUIRE(pthread_join(busy, NULL) == 0);
    REQUIRE(slow < STEPS / 3);
}

int main(int argc, char **argv) {
    static const scene scenes[] = {{"sleeps", sleeps},
                                   {"is_woken", is_woken},
                                   {"never_sleeps", never_sleeps},
                                   {"beside_a_busy_thread", beside_a_busy_thread}};
    msv_comm *world = msv_init(&argc, &argv);
    play_scenes(world, scenes, sizeof scenes / sizeof *scenes, argv + 1);
    msv_finalize();
    return EXIT_SUCCESS;
}
