/* Exchanges and plans. */
#include "scenario.h"

typedef msv_vec(int64_t) values;

/* A rank has about three partners, however many ranks there are. */
static size_t count_between(const stage *self, int from, int to) {
    dice source = dice_from(self->seed, (uint64_t)from << 32 | (uint64_t)to);
    return dice_below(&source, (size_t)self->ranks + 1) < 3
               ? self->count - dice_below(&source, self->count / 2 + 1)
               : 0;
}

static int64_t value_between(const stage *self, int from, int to, size_t index) {
    return stage_value(self, (uint64_t)from, (uint64_t)to << 32 | index);
}

static msv_buffer block_for(stage *self, int to) {
    const size_t count = count_between(self, self->rank, to);
    int64_t *block = stage_take(self, count, sizeof *block);
    for (size_t i = 0; i < count; i++)
        block[i] = value_between(self, self->rank, to, i);
    return msv_span(block, count);
}

/* Checks the block from a rank at `first`, and gives its end. */
static size_t expect_block(stage *self, const values *got, size_t first, int from) {
    const size_t count = count_between(self, from, self->rank);
    bool right = first + count <= got->len;
    for (size_t i = 0; right && i < count; i++)
        right = got->data[first + i] == value_between(self, from, self->rank, i);
    stage_expect(self, right, "a block that arrived");
    return first + count;
}

/* Slot i sends to rank `to[i]`, and is filled by rank `from[i]`. Without the lists, it is rank i's. */
static void exchange_slots(stage *self, size_t slots, const int *to, const int *from) {
    msv_buffer *send = stage_take(self, slots, sizeof *send);
    msv_buffer *recv = stage_take(self, slots, sizeof *recv);
    values *got = stage_take(self, slots, sizeof *got);
    for (size_t i = 0; i < slots; i++) {
        send[i] = block_for(self, to ? to[i] : (int)i);
        recv[i] = msv_into(&got[i]);
    }
    const msv_status status = to ? msv_exchange_neighbours(self->comm, msv_span(to, slots), send, recv,
                                                           .from = msv_span(from, slots))
                                 : msv_exchange(self->comm, send, recv);
    const bool passed = stage_passed(self, status.error);
    for (size_t i = 0; i < slots; i++) {
        if (passed)
            stage_expect(self, expect_block(self, &got[i], 0, to ? from[i] : (int)i) == got[i].len,
                         "a slot's length");
        msv_vec_free(&got[i]);
    }
}

void play_exchange(stage *self) {
    exchange_slots(self, (size_t)self->ranks, NULL, NULL);
}

void play_neighbours(stage *self) {
    int to[3];
    int from[3];
    for (size_t i = 0; i < LENGTH_OF(to); i++) {
        const int distance = (int)(stage_value(self, 0, i) % self->ranks);
        to[i] = (self->rank + distance) % self->ranks;
        from[i] = (self->rank + self->ranks - distance) % self->ranks;
    }
    exchange_slots(self, LENGTH_OF(to), to, from);
}

typedef struct arrivals {
    values got;
    msv_vec(int) sources;
} arrivals;

static void check_and_free(stage *self, msv_status status, arrivals *all) {
    if (stage_passed(self, status.error)) {
        size_t end = 0;
        size_t senders = 0;
        for (int from = 0; from < self->ranks; from++) {
            end = expect_block(self, &all->got, end, from);
            if (count_between(self, from, self->rank))
                stage_expect(self, senders < all->sources.len && all->sources.data[senders++] == from,
                             "a source");
        }
        stage_expect(self, end == all->got.len && end == status.count && senders == all->sources.len,
                     "how much arrived");
    }
    msv_vec_free(&all->got);
    msv_vec_free(&all->sources);
}

void play_sparse(stage *self) {
    int *to = stage_take(self, (size_t)self->ranks, sizeof *to);
    msv_buffer *send = stage_take(self, (size_t)self->ranks, sizeof *send);
    size_t partners = 0;
    for (int rank = self->ranks; rank-- > 0;)
        if (count_between(self, self->rank, rank)) {
            to[partners] = rank;
            send[partners++] = block_for(self, rank);
        }
    arrivals all = {0};
    check_and_free(self,
                   msv_exchange_sparse(self->comm, msv_span(to, partners), send, msv_into(&all.got),
                                       .sources = msv_into(&all.sources)),
                   &all);
}

void play_route(stage *self) {
    size_t *counts = stage_take(self, (size_t)self->ranks, sizeof *counts);
    size_t total = 0;
    for (int rank = 0; rank < self->ranks; rank++)
        total += counts[rank] = count_between(self, self->rank, rank);
    int64_t *items = stage_take(self, total, sizeof *items);
    int *homes = stage_take(self, total, sizeof *homes);
    for (size_t i = 0, dealt = 0; dealt < total; i++)
        for (int rank = 0; rank < self->ranks; rank++)
            if (i < counts[rank]) {
                homes[dealt] = rank;
                items[dealt++] = value_between(self, self->rank, rank, i);
            }
    arrivals all = {0};
    check_and_free(self,
                   msv_route(self->comm, msv_span(items, total), msv_span(homes, total), msv_into(&all.got),
                             .sources = msv_into(&all.sources)),
                   &all);
}

/* Ids are dealt round the ranks. Each rank needs those of the next two, interleaved. */
void play_ghosts(stage *self) {
    const size_t own = self->count + 1;
    const size_t lenders = self->ranks > 2 ? 2 : (size_t)self->ranks - 1;
    const size_t all = own * (1 + lenders);
    int64_t *ids = stage_take(self, all, sizeof *ids);
    int64_t *field = stage_take(self, all, sizeof *field);
    for (size_t i = 0; i < own; i++) {
        ids[i] = (int64_t)i * self->ranks + self->rank;
        field[i] = stage_value(self, 0, (uint64_t)ids[i]);
        for (size_t k = 0; k < lenders; k++)
            ids[all - 1 - i * lenders - k] =
                (int64_t)i * self->ranks + (self->rank + 1 + (int)k) % self->ranks;
    }
    msv_plan *plan = msv_plan_ghosts(self->comm, msv_span(ids, own), msv_span(ids + own, all - own));
    if (stage_made(self, plan, self->comm) &&
        stage_passed(self, msv_plan_run(plan, msv_span(field, all)).error) &&
        stage_passed(self, msv_plan_reduce(plan, msv_span(field, all), MSV_SUM).error))
        for (size_t i = 0; i < all; i++)
            stage_expect(self,
                         field[i] ==
                             stage_value(self, 0, (uint64_t)ids[i]) * (int64_t)(i < own ? 1 + lenders : 1),
                         "a ghost or its owner");
    msv_plan_free(plan);
}

/* The even elements go to the next rank, backwards into the odd ones. */
void play_own_plan(stage *self) {
    const size_t count = self->count + 1;
    const int previous = (self->rank + self->ranks - 1) % self->ranks;
    int64_t *field = stage_take(self, 2 * count, sizeof *field);
    size_t *odd = stage_take(self, count, sizeof *odd);
    for (size_t i = 0; i < count; i++) {
        field[2 * i] = stage_value(self, (uint64_t)self->rank, i);
        odd[i] = 2 * (count - i) - 1;
    }
    msv_layout *send = msv_layout_strided(int64_t, count, 1, 2);
    msv_layout *recv = msv_layout_indexed(int64_t, msv_span(odd, count));
    msv_plan *plan = NULL;
    if (stage_made(self, send, NULL) && stage_made(self, recv, NULL)) {
        const msv_plan_entry entries[] = {{(self->rank + 1) % self->ranks, send, NULL},
                                          {previous, NULL, recv}};
        plan = msv_plan_new(self->comm, entries, LENGTH_OF(entries));
        if (stage_made(self, plan, self->comm) && stage_ran(self, plan, msv_span(field, 2 * count), MSV_NONE))
            for (size_t i = 0; i < count; i++)
                stage_expect(self, field[odd[i]] == stage_value(self, (uint64_t)previous, i),
                             "what a plan moved");
    }
    msv_plan_free(plan);
    msv_layout_free(send);
    msv_layout_free(recv);
}
