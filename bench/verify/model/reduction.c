/* The model of the reductions. */
#include "family.h"

#include <stdlib.h>

/* The part of the result that this rank gets. */
typedef struct share {
    size_t total, first, count;
    int ranks; /* it is over so many, from rank 0 on */
    unsigned forms;
    bool exact; /* a span's length is what tells the call the count */
} share;

static void cut_by_counts(trial *self, share *mine) {
    size_t *counts = calloc((size_t)self->ranks, sizeof *counts);
    if (!counts)
        msv_abort(EXIT_FAILURE, "no memory for the counts of %d ranks", self->ranks);
    const bool even = dice_one_in(&self->shared, 3);
    const size_t even_total =
        self->plan.count * (size_t)self->ranks + dice_below(&self->shared, (size_t)self->ranks);
    mine->total = 0;
    for (int rank = 0; rank < self->ranks; rank++) {
        counts[rank] =
            even ? trial_even_share(self, even_total, rank) : trial_varied_count(self, (uint64_t)rank);
        if (rank == self->rank)
            mine->first = mine->total;
        mine->total += counts[rank];
    }
    mine->count = counts[self->rank];
    if (self->plan.counts_given || dice_one_in(&self->shared, 2)) {
        trial_give_integers(self, RECV_COUNTS, counts, 1);
    } else {
        mine->exact = true;
        mine->forms = even ? FORMS_DESTINATION : FORMS_FIXED;
    }
    free(counts);
}

static share share_of(trial *self) {
    const operation what = self->plan.operation;
    const size_t count = self->plan.count;
    share mine = {.total = count, .count = count, .ranks = self->ranks, .forms = FORMS_DESTINATION};
    if (what == DO_REDUCE && self->rank != self->plan.root) {
        mine.count = 0;
        mine.forms = 0;
    } else if (what == DO_SCAN || what == DO_EXSCAN) {
        mine.ranks = self->rank + (what == DO_SCAN);
        if (mine.ranks == 0 && self->plan.op == MSV_CUSTOM)
            mine.count = 0;
    } else if (what == DO_REDUCE_SCATTER) {
        mine.total = count * (size_t)self->ranks;
        mine.first = count * (size_t)self->rank;
    } else if (what == DO_REDUCE_SCATTERV) {
        cut_by_counts(self, &mine);
    }
    return mine;
}

static void give_index(trial *self, size_t total) {
    operand *index = &self->operands[INDEX];
    const size_t count = self->values.owners == BY_INDEX ? 1 : total;
    const form shape = form_draw(&self->own, FORM_ANY, FORMS_SOURCE);
    operand_open(index, element_draw_integer(&self->own, MOST_INDEX, false), shape, count, 0, &self->own);
    for (size_t i = 0; i < count; i++)
        element_store_integer(index->element, index->expected, i,
                              contribution_owner(&self->values, self->rank, i));
    operand_load(index);
    self->buffers[INDEX] = index->buffer;
}

static void *open_owners(trial *self, const share *mine) {
    operand *owners = &self->operands[OWNERS];
    const element *what =
        element_draw_integer(&self->own, (uint64_t)self->ranks + MOST_INDEX, mine->ranks == 0);
    const form shape = form_draw(&self->own, FORM_ANY, FORMS_DESTINATION);
    const size_t first = operand_open_destination(owners, what, shape, mine->count, &self->own);
    self->buffers[OWNERS] = owners->buffer;
    return operand_at(owners, first);
}

void reduction_prepare(trial *self) {
    const trial_plan *plan = &self->plan;
    const bool has_owners = plan->op == MSV_MINLOC || plan->op == MSV_MAXLOC;
    self->values = (contributions){.element = plan->element, .op = plan->op, .seed = plan->seed};
    self->values.commutes = plan->op == MSV_CUSTOM && dice_one_in(&self->shared, 3);
    if (has_owners && dice_one_in(&self->shared, 2))
        self->values.owners = dice_one_in(&self->shared, 2) ? BY_INDEX : BY_INDEX_EACH;
    self->combine = plan->op == MSV_CUSTOM ? contributions_combine : NULL;

    share mine = share_of(self);
    const bool gets_nothing = mine.ranks == 0 && plan->op == MSV_CUSTOM;
    const bool in_place = mine.forms && trial_draw_placing(self, false) == PLACE_SAME_START;
    operand *recv = &self->operands[RECV];
    size_t first = 0;
    operand *source =
        trial_open_both(self, in_place, mine.total, FORMS_SOURCE, gets_nothing ? mine.total : mine.count,
                        gets_nothing ? FORMS_FIXED : mine.forms, &first);
    if (mine.exact && !in_place && FORMS_FIXED & 1U << recv->form) {
        const form shape = recv->form;
        operand_close(recv);
        operand_open(recv, plan->element, shape, mine.count, 0, &self->own);
        self->buffers[RECV] = recv->buffer;
    }
    contribution_fill(&self->values, self->rank, source->expected, mine.total);
    operand_load(source);
    if (self->values.owners != BY_RANK)
        give_index(self, mine.total);
    if (!mine.forms || gets_nothing)
        return;
    void *owners = has_owners ? open_owners(self, &mine) : NULL;
    recv->by_value = plan->op != MSV_CUSTOM;
    contributions_reduce(&self->values, mine.ranks, mine.first, mine.count, operand_at(recv, first),
                         self->operands[OWNERS].element, owners);
    trial_expect_count(self, mine.count);
}

#define ARGUMENTS(self)                                                                                 \
    (self)->comm, (self)->buffers[SEND], (self)->buffers[RECV], (self)->op,                             \
        .root = (self)->root, .commutes = (self)->values.commutes, .combine = (self)->combine,          \
        .context = &(self)->values, .owners = (self)->buffers[OWNERS], .index = (self)->buffers[INDEX], \
        .recv_counts = (self)->buffers[RECV_COUNTS]

void reduction_start(trial *self) {
    const operation what = self->plan.operation;
    if (what == DO_REDUCE)
        TRIAL_CALL(self, reduce, ARGUMENTS(self));
    else if (what == DO_ALLREDUCE)
        TRIAL_CALL(self, allreduce, ARGUMENTS(self));
    else if (what == DO_SCAN)
        TRIAL_CALL(self, scan, ARGUMENTS(self));
    else if (what == DO_EXSCAN)
        TRIAL_CALL(self, exscan, ARGUMENTS(self));
    else if (what == DO_REDUCE_SCATTER)
        TRIAL_CALL(self, reduce_scatter, ARGUMENTS(self));
    else
        TRIAL_CALL(self, reduce_scatterv, ARGUMENTS(self));
}
