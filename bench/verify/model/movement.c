/* The model of the collectives that move data. */
#include "family.h"

#include <stdlib.h>

/* One side of a rank's call, in elements. */
typedef struct blocks {
    int number;
    size_t *counts, *starts;
    size_t total, extent;
    bool displaced;
} blocks;

static const operation_facts *facts_of(const trial *self) {
    return &operations[self->plan.operation];
}

static bool cuts_evenly(const trial *self, int from) {
    return !self->plan.counts_given && dice_mix(self->plan.seed, (uint64_t)from) % 4 == 0;
}

static uint64_t block_key(const trial *self, int from, int to) {
    return (uint64_t)from << 32 | (uint64_t)(facts_of(self)->cuts ? to : 0);
}

static size_t block_count(const trial *self, int from, int to) {
    if (!facts_of(self)->varies)
        return self->plan.count;
    if (facts_of(self)->cuts && cuts_evenly(self, from)) {
        const size_t each = trial_varied_count(self, block_key(self, from, 0));
        return trial_even_share(self, each * (size_t)self->ranks + (size_t)(from + 1) % (size_t)self->ranks,
                                to);
    }
    return trial_varied_count(self, block_key(self, from, to));
}

static void fill_block(const trial *self, int from, int to, void *out) {
    fill_bytes(out, block_count(self, from, to) * self->plan.element->type.size,
               dice_mix(self->plan.seed, block_key(self, from, to)));
}

static int source_of(const trial *self, int block) {
    return facts_of(self)->from_root ? self->plan.root : block;
}

static blocks count_blocks(const trial *self, int number, bool leaving) {
    blocks side = {.number = number, .counts = calloc(2 * (size_t)self->ranks, sizeof(size_t))};
    if (!side.counts)
        msv_abort(EXIT_FAILURE, "no memory for the counts of %d ranks", self->ranks);
    side.starts = side.counts + self->ranks;
    for (int i = 0; i < number; i++) {
        side.counts[i] =
            leaving ? block_count(self, self->rank, i) : block_count(self, source_of(self, i), self->rank);
        side.starts[i] = side.total;
        side.total += side.counts[i];
    }
    side.extent = side.total;
    return side;
}

/* Puts the blocks in another order, with up to `gap` elements before each. */
static void displace(blocks *side, size_t gap, dice *source) {
    const size_t number = (size_t)side->number;
    const size_t first = dice_below(source, number);
    const size_t step = dice_one_in(source, 2) ? 1 : number - 1;
    side->displaced = true;
    side->extent = 0;
    for (size_t i = 0; i < number; i++) {
        const size_t block = (first + i * step) % number;
        side->starts[block] = side->extent + (side->counts[block] ? dice_below(source, gap + 1) : 0);
        side->extent = side->starts[block] + side->counts[block];
    }
}

static void prepare_bcast(trial *self) {
    const bool is_root = self->rank == self->plan.root;
    const size_t count = self->plan.count;
    operand *data = &self->operands[RECV];
    const form shape =
        is_root ? form_draw(&self->own, self->plan.send_form, FORMS_SOURCE | FORMS_UNTYPED | 1 << FORM_INTO)
                : form_draw(&self->own, self->plan.recv_form, FORMS_DESTINATION | FORMS_UNTYPED);
    size_t first = 0;
    if (!is_root && FORMS_VECTOR & 1U << shape)
        first = operand_open_destination(data, self->plan.element, shape, count, &self->own);
    else
        operand_open(data, self->plan.element, shape, count, count, &self->own);
    fill_block(self, self->plan.root, self->rank, operand_at(data, first));
    self->buffers[RECV] = data->buffer;
    if (is_root)
        operand_load(data);
    else
        trial_expect_count(self, count);
}

/* Makes the side that has one block this rank's own part of the other. */
static operand *open_own_block(trial *self, const blocks *out, const blocks *in, unsigned send_forms,
                               size_t *send_first, size_t *recv_first) {
    const bool scatters = facts_of(self)->cuts;
    const blocks *whole = scatters ? out : in;
    operand *memory = &self->operands[RECV];
    const form shape =
        form_draw(&self->own, self->plan.recv_form, send_forms & (1 << FORM_SPAN | FORMS_UNTYPED));
    operand_open(memory, self->plan.element, shape, whole->extent, 0, &self->own);
    const size_t own = whole->starts[self->rank];
    *(scatters ? recv_first : send_first) = own;
    self->buffers[scatters ? RECV : SEND] = operand_part(memory, own, whole->counts[self->rank]);
    self->buffers[scatters ? SEND : RECV] = memory->buffer;
    return memory;
}

static void give_counts(trial *self, const blocks *out, const blocks *in, bool must_cut) {
    const size_t size = self->plan.element->type.size;
    const size_t send_scale = size / self->buffers[SEND].size;
    const size_t recv_scale = size / self->buffers[RECV].size;
    if (must_cut)
        trial_give_integers(self, SEND_COUNTS, out->counts, send_scale);
    if (out->displaced)
        trial_give_integers(self, SEND_DISPLS, out->starts, send_scale);
    if (!in->number || facts_of(self)->from_root)
        return;
    if (self->plan.counts_given || dice_one_in(&self->own, 3))
        trial_give_integers(self, RECV_COUNTS, in->counts, recv_scale);
    if (in->displaced)
        trial_give_integers(self, RECV_DISPLS, in->starts, recv_scale);
    if (dice_one_in(&self->own, 3))
        trial_expect_integers(self, COUNTS_OUT, in->counts, recv_scale);
    if (dice_one_in(&self->own, 3))
        trial_expect_integers(self, DISPLS_OUT, in->starts, recv_scale);
}

static unsigned draw_arrivals(trial *self, blocks *in) {
    if (!in->number)
        return 0;
    if (!facts_of(self)->varies || facts_of(self)->from_root || !dice_one_in(&self->own, 3))
        return FORMS_DESTINATION | FORMS_UNTYPED;
    const bool gaps = dice_one_in(&self->own, 2);
    displace(in, gaps ? 2 : 0, &self->own);
    return FORMS_FIXED | FORMS_UNTYPED | (gaps ? 0 : FORMS_VECTOR);
}

static void prepare_blocks(trial *self, blocks *out, blocks *in) {
    const operation_facts *facts = facts_of(self);
    const bool has_counts = facts->varies && facts->cuts && out->number;
    const bool must_cut = has_counts && (!cuts_evenly(self, self->rank) || dice_one_in(&self->own, 4));
    if (must_cut && dice_one_in(&self->own, 3))
        displace(out, 2, &self->own);
    unsigned send_forms = out->number ? FORMS_SOURCE : 0;
    if (out->number && must_cut == has_counts)
        send_forms |= FORMS_UNTYPED;
    const unsigned recv_forms = draw_arrivals(self, in);

    const placing where =
        out->number && in->number ? trial_draw_placing(self, !facts->cuts || facts->from_root) : PLACE_APART;
    size_t send_first = 0;
    size_t recv_first = 0;
    operand *source = where == PLACE_OWN_BLOCK
                          ? open_own_block(self, out, in, send_forms, &send_first, &recv_first)
                          : trial_open_both(self, where == PLACE_SAME_START, out->extent, send_forms,
                                            in->extent, recv_forms, &recv_first);
    for (int i = 0; i < out->number; i++)
        fill_block(self, self->rank, i, operand_at(source, send_first + out->starts[i]));
    if (source)
        operand_load(source);
    for (int i = 0; i < in->number; i++)
        fill_block(self, source_of(self, i), self->rank,
                   operand_at(&self->operands[RECV], recv_first + in->starts[i]));
    if (facts->varies)
        give_counts(self, out, in, must_cut);
    if (in->number)
        trial_expect_count(self, in->total);
}

void movement_prepare(trial *self) {
    if (self->plan.operation == DO_BCAST) {
        prepare_bcast(self);
        return;
    }
    const operation_facts *facts = facts_of(self);
    const bool is_root = self->rank == self->plan.root;
    const int leaving = facts->cuts ? self->ranks : 1;
    const int arriving = facts->from_root ? 1 : self->ranks;
    blocks out = count_blocks(self, facts->from_root && !is_root ? 0 : leaving, true);
    blocks in = count_blocks(self, facts->to_root && !is_root ? 0 : arriving, false);
    prepare_blocks(self, &out, &in);
    free(out.counts);
    free(in.counts);
}

#define COUNTS(self)                                                                             \
    .root = (self)->root, .send_counts = (self)->buffers[SEND_COUNTS],                           \
    .send_displs = (self)->buffers[SEND_DISPLS], .recv_counts = (self)->buffers[RECV_COUNTS],    \
    .recv_displs = (self)->buffers[RECV_DISPLS], .recv_counts_out = (self)->buffers[COUNTS_OUT], \
    .recv_displs_out = (self)->buffers[DISPLS_OUT]

static void start_varied(trial *self, msv_buffer send, msv_buffer recv) {
    const operation what = self->plan.operation;
    if (what == DO_GATHERV)
        TRIAL_CALL(self, gatherv, self->comm, send, recv, COUNTS(self));
    else if (what == DO_ALLGATHERV)
        TRIAL_CALL(self, allgatherv, self->comm, send, recv, COUNTS(self));
    else if (what == DO_SCATTERV)
        TRIAL_CALL(self, scatterv, self->comm, send, recv, COUNTS(self));
    else
        TRIAL_CALL(self, alltoallv, self->comm, send, recv, COUNTS(self));
}

void movement_start(trial *self) {
    const operation what = self->plan.operation;
    const msv_buffer send = self->buffers[SEND];
    const msv_buffer recv = self->buffers[RECV];
    if (what == DO_BARRIER)
        TRIAL_CALL(self, barrier, self->comm);
    else if (what == DO_BCAST)
        TRIAL_CALL(self, bcast, self->comm, recv, .root = self->root);
    else if (what == DO_GATHER)
        TRIAL_CALL(self, gather, self->comm, send, recv, .root = self->root);
    else if (what == DO_ALLGATHER)
        TRIAL_CALL(self, allgather, self->comm, send, recv);
    else if (what == DO_SCATTER)
        TRIAL_CALL(self, scatter, self->comm, send, recv, .root = self->root);
    else if (what == DO_ALLTOALL)
        TRIAL_CALL(self, alltoall, self->comm, send, recv);
    else
        start_varied(self, send, recv);
}
