#include "transfer/transfer.h"

#include "transfer/mpi_rivals.h"

/* What a destination holds beforehand. All that is sent is whole, so sums are exact. */
static const double before = 0.5;

bench_transfer bench_transfer_make(size_t boxes) {
    bench_transfer transfer = {0};
    for (bench_end end = 0; end < BENCH_ENDS; end++)
        transfer.ends[end] =
            (bench_boxes){0, bench_alloc(boxes * sizeof(bench_box)), bench_alloc(boxes * sizeof(int))};
    return transfer;
}

void bench_transfer_add(bench_transfer *transfer, bench_end end, int peer, bench_box box) {
    bench_boxes *list = &transfer->ends[end];
    list->peers[list->count] = peer;
    list->boxes[list->count++] = box;
}

/* Both ends work it out from the two ranks, and from how many boxes pass between them before this one. */
static double first_value(const bench_boxes *list, size_t index, int sender, int receiver) {
    size_t part = (size_t)receiver;
    for (size_t i = 0; i < index; i++)
        part += list->peers[i] == list->peers[index] ? (size_t)bench_job.size : 0;
    uint64_t seed = bench_seed(sender, part);
    return (double)(bench_random(&seed) >> 16);
}

static void reset(void *state) {
    const bench_boxes *sent = &((bench_transfer *)state)->ends[BENCH_SENT];
    const bench_boxes *received = &((bench_transfer *)state)->ends[BENCH_RECEIVED];
    for (size_t i = 0; i < sent->count; i++)
        bench_box_fill(&sent->boxes[i], first_value(sent, i, bench_job.rank, sent->peers[i]), 1);
    for (size_t i = 0; i < received->count; i++)
        bench_box_fill(&received->boxes[i], before, 0);
}

static bool check(void *state) {
    const bench_transfer *transfer = state;
    const bench_boxes *received = &transfer->ends[BENCH_RECEIVED];
    bool right = true;
    for (size_t i = 0; i < received->count; i++) {
        const double first = first_value(received, i, received->peers[i], bench_job.rank);
        right &= bench_box_holds(&received->boxes[i], first + (transfer->adds ? before : 0), 1);
    }
    return right;
}

static void touch(const bench_transfer *transfer, bench_end end) {
    for (size_t i = 0; i < transfer->ends[end].count; i++)
        bench_box_touch(&transfer->ends[end].boxes[i], end == BENCH_SENT);
}

static void produce(void *state) {
    touch(state, BENCH_SENT);
}

static void consume(void *state) {
    touch(state, BENCH_RECEIVED);
}

void bench_transfer_measure(bench_transfer *transfer, bench_loop *missive, bench_side own) {
    bench_race race = {transfer,           missive,           {own}, .reset = reset, .check = check,
                       .produce = produce, .consume = consume};
    BENCH_IF_MPI(bench_rivals_make(transfer, race.rivals + 1);)
    bench_measure(&race);
    BENCH_IF_MPI(bench_rivals_free(transfer);)
}
