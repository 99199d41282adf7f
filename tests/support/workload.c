#include "support/workload.h"

#include <stdlib.h>

void require_no_problem(const char *problem) {
    if (problem)
        msv_abort(EXIT_FAILURE, "FAILED: %s", problem);
}

trial_plan workload_plan(msv_comm *comm, operation what, size_t bytes, uint64_t seed) {
    trial_plan plan = trial_draw(seed, what, 0, msv_size(comm));
    plan.op = MSV_SUM;
    plan.send_form = plan.recv_form = FORM_SPAN;
    plan.no_empty_blocks = true;
    trial_plan_resize(&plan, element_named("uint64_t"), bytes);
    return plan;
}

void workload_one(msv_comm *comm, operation what, size_t bytes) {
    const trial_plan plan = workload_plan(comm, what, bytes, dice_mix(bytes, what));
    require_no_problem(trial_run(comm, &plan));
}

void workload_drawn(msv_comm *comm, size_t most_bytes, int rounds, uint64_t seed) {
    dice seeds = dice_from(seed, most_bytes);
    for (int round = 0; round < rounds; round++)
        for (operation what = DO_BARRIER; what < OPERATIONS; what++) {
            const trial_plan plan = trial_draw(dice_bits(&seeds), what, most_bytes, msv_size(comm));
            require_no_problem(trial_run(comm, &plan));
        }
}

void workload_route(msv_comm *comm, size_t count) {
    const int me = msv_rank(comm);
    const int ranks = msv_size(comm);
    require(ranks >= 2);
    msv_vec(uint64_t) items = {0};
    msv_vec(int) homes = {0};
    for (size_t i = 0; i < 2 * count; i++) {
        msv_vec_push(&items, dice_mix((uint64_t)me, i));
        msv_vec_push(&homes, (me + 1 + (int)(i / count)) % ranks);
    }
    msv_route(comm, msv_of(items), msv_of(homes), msv_into(&items));
    require(items.len == 2 * count);
    const uint64_t *item = items.data;
    for (int source = 0; source < ranks; source++) {
        const size_t half = (size_t)((me - source - 1 + ranks) % ranks);
        for (size_t i = 0; half < 2 && i < count; i++)
            require(*item++ == dice_mix((uint64_t)source, half * count + i));
    }
    msv_vec_free(&items);
    msv_vec_free(&homes);
}

void workload_in_a_thread(msv_comm *own, int thread) {
    msv_comm *copy = msv_dup(own);
    workload_drawn(copy, 16 << 10, 2, (uint64_t)thread);
    workload_one(own, DO_ALLREDUCE, 100000);
    msv_comm_free(copy);
}

enum { MESSAGES = 24, LONGEST = 20000, MESSAGE_TAG = 5 };

static size_t length_of(uint64_t serial) {
    static const size_t lengths[] = {1, 3, 40, 700, 3000, LONGEST};
    return lengths[dice_mix(serial, 0) % LENGTH_OF(lengths)];
}

uint64_t workload_any_source(msv_comm *comm, int thread, int threads) {
    const int ranks = msv_size(comm);
    const uint64_t each_rank = (uint64_t)threads * MESSAGES;
    uint64_t *words = malloc((LONGEST + MESSAGES) * sizeof *words);
    msv_request **sends = calloc((size_t)ranks * MESSAGES, sizeof(msv_request *));
    require(words && sends);
    /* A message counts up from its serial number, so all of a thread's lie in one array. */
    const uint64_t first = (uint64_t)msv_rank(comm) * each_rank + (uint64_t)thread * MESSAGES;
    for (size_t i = 0; i < LONGEST + MESSAGES; i++)
        words[i] = first + i;
    uint64_t sum = 0;
    msv_vec(uint64_t) got = {0};
    for (int message = 0; message < MESSAGES; message++)
        for (int peer = 0; peer < ranks; peer++)
            sends[message * ranks + peer] = msv_isend(
                comm, msv_span(words + message, length_of(words[message])), peer, .tag = MESSAGE_TAG);
    for (int message = 0; message < MESSAGES * ranks; message++) {
        const msv_status status = msv_recv(comm, msv_into(&got), MSV_ANY, .tag = MESSAGE_TAG);
        require(got.len > 0 && got.len == length_of(got.data[0]) && got.len == status.count);
        require((uint64_t)status.source == got.data[0] / each_rank);
        for (size_t i = 0; i < got.len; i++)
            require(got.data[i] == got.data[0] + i);
        sum += got.data[0];
    }
    msv_wait_all(sends, (size_t)ranks * MESSAGES);
    msv_vec_free(&got);
    free((void *)sends);
    free(words);
    return sum;
}

uint64_t workload_serials(const msv_comm *comm, int threads) {
    const uint64_t count = (uint64_t)msv_size(comm) * (uint64_t)threads * MESSAGES;
    return count * (count - 1) / 2;
}
