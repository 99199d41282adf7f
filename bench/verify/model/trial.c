#include "family.h"

#include <stdio.h>
#include <string.h>

const operation_facts operations[OPERATIONS] = {
    [DO_BARRIER] = {.name = "barrier"},
    [DO_BCAST] = {.name = "bcast", .from_root = true},
    [DO_GATHER] = {.name = "gather", .to_root = true},
    [DO_ALLGATHER] = {.name = "allgather"},
    [DO_SCATTER] = {.name = "scatter", .from_root = true, .cuts = true},
    [DO_ALLTOALL] = {.name = "alltoall", .cuts = true},
    [DO_GATHERV] = {.name = "gatherv", .to_root = true, .varies = true},
    [DO_ALLGATHERV] = {.name = "allgatherv", .varies = true},
    [DO_SCATTERV] = {.name = "scatterv", .from_root = true, .cuts = true, .varies = true},
    [DO_ALLTOALLV] = {.name = "alltoallv", .cuts = true, .varies = true},
    [DO_REDUCE] = {.name = "reduce", .to_root = true, .reduces = true},
    [DO_ALLREDUCE] = {.name = "allreduce", .reduces = true},
    [DO_SCAN] = {.name = "scan", .reduces = true},
    [DO_EXSCAN] = {.name = "exscan", .reduces = true},
    [DO_REDUCE_SCATTER] = {.name = "reduce_scatter", .cuts = true, .reduces = true},
    [DO_REDUCE_SCATTERV] = {.name = "reduce_scatterv", .cuts = true, .varies = true, .reduces = true},
    [DO_SEND] = {.name = "send", .varies = true},
    [DO_SSEND] = {.name = "ssend", .varies = true},
    [DO_PROBE] = {.name = "probe", .varies = true},
    [DO_SENDRECV] = {.name = "sendrecv", .varies = true}};

size_t trial_draw_bytes(dice *source, size_t most_bytes, int ranks) {
    static const size_t edges[] = {8,    24,   40,      64,      256,     1024,    2200,
                                   4096, 8192, 1 << 14, 1 << 16, 1 << 18, 1 << 19, 1 << 20};
    size_t fitting = 1;
    while (fitting < LENGTH_OF(edges) && edges[fitting] <= most_bytes)
        fitting++;
    /* The lesser of two draws, since the large sizes take the time. */
    const size_t one = dice_below(source, fitting);
    const size_t other = dice_below(source, fitting + 2);
    size_t bytes = edges[one < other ? one : other];
    if (bytes > 1024 && dice_one_in(source, 3))
        bytes /= (size_t)ranks;
    const size_t reaches[] = {0, 1, 8, bytes / 8, bytes};
    const size_t reach = dice_pick(source, reaches);
    const size_t highest = bytes + reach;
    const size_t back = dice_below(source, 2 * reach + 1);
    return back < highest ? highest - back : 0;
}

void trial_plan_resize(trial_plan *plan, const element *what, size_t bytes) {
    dice source = dice_from(plan->seed, 1);
    plan->element = what;
    plan->count = (bytes + dice_below(&source, what->type.size)) / what->type.size;
    while (!element_suits(what, plan->op))
        plan->op = (msv_op)(MSV_SUM + dice_below(&source, MSV_CUSTOM));
}

trial_plan trial_draw(uint64_t seed, operation what, size_t most_bytes, int ranks) {
    dice source = dice_from(seed, 0);
    trial_plan plan = {.operation = what, .seed = seed};
    plan.root = (int)dice_below(&source, (size_t)ranks);
    plan.tag = (int)dice_below(&source, INT_MAX);
    plan.nonblocking = dice_one_in(&source, 2);
    const size_t bytes = trial_draw_bytes(&source, most_bytes, ranks);
    const element *drawn = NULL;
    do
        drawn = &elements[dice_below(&source, element_count)];
    while (drawn->type.size > bytes + 32);
    trial_plan_resize(&plan, drawn, bytes);
    return plan;
}

size_t trial_varied_count(const trial *self, uint64_t key) {
    dice source = dice_from(self->plan.seed ^ UINT64_C(0xb10c), key);
    const size_t most = self->plan.count;
    const size_t counts[] = {0, 1, most, most, most, dice_below(&source, most + 1), most - most / 8};
    const size_t count = dice_pick(&source, counts);
    return count > most || (count == 0 && self->plan.no_empty_blocks) ? most : count;
}

size_t trial_even_share(const trial *self, size_t total, int rank) {
    return total / (size_t)self->ranks + ((size_t)rank < total % (size_t)self->ranks);
}

placing trial_draw_placing(trial *self, bool has_own_block) {
    placing drawn = self->plan.placing;
    if (drawn == PLACE_ANY)
        drawn = dice_one_in(&self->own, 3) ? (placing)(PLACE_SAME_START + dice_below(&self->own, 2))
                                           : PLACE_APART;
    return drawn == PLACE_OWN_BLOCK && !has_own_block ? PLACE_SAME_START : drawn;
}

static const element *draw_integers_type(trial *self, const size_t *values, size_t scale) {
    size_t most = 0;
    for (int rank = 0; rank < self->ranks; rank++)
        most = values[rank] > most ? values[rank] : most;
    return element_draw_integer(&self->own, most * scale, false);
}

static void store_integers(trial *self, role which, size_t first, const size_t *values, size_t scale) {
    const operand *integers = &self->operands[which];
    for (size_t i = 0; i < (size_t)self->ranks; i++)
        element_store_integer(integers->element, integers->expected, first + i, (int64_t)(values[i] * scale));
    self->buffers[which] = integers->buffer;
}

void trial_give_integers(trial *self, role which, const size_t *values, size_t scale) {
    operand *integers = &self->operands[which];
    const form shape = form_draw(&self->own, FORM_ANY, FORMS_SOURCE);
    operand_open(integers, draw_integers_type(self, values, scale), shape, (size_t)self->ranks, 0,
                 &self->own);
    store_integers(self, which, 0, values, scale);
    operand_load(integers);
    integers->copied = true;
}

void trial_expect_integers(trial *self, role which, const size_t *values, size_t scale) {
    const form shape =
        form_draw(&self->own, FORM_ANY, self->plan.fixed_outputs ? FORMS_FIXED : FORMS_DESTINATION);
    const size_t first =
        operand_open_destination(&self->operands[which], draw_integers_type(self, values, scale), shape,
                                 (size_t)self->ranks, &self->own);
    store_integers(self, which, first, values, scale);
}

operand *trial_open_both(trial *self, bool same_start, size_t leaving, unsigned send_forms, size_t arriving,
                         unsigned recv_forms, size_t *first) {
    operand *send = &self->operands[SEND];
    operand *recv = &self->operands[RECV];
    const element *what = self->plan.element;
    *first = 0;
    if (same_start) {
        unsigned forms = recv_forms & (send_forms | FORMS_VECTOR);
        if (leaving != arriving)
            forms &= ~(1U << FORM_VIEW);
        const form shape = form_draw(&self->own, self->plan.recv_form, forms);
        const bool is_vector = FORMS_VECTOR & 1U << shape;
        operand_open(recv, what, shape, is_vector || arriving > leaving ? arriving : leaving, leaving,
                     &self->own);
        self->buffers[SEND] = operand_part(recv, 0, leaving);
        self->buffers[RECV] = is_vector ? recv->buffer : operand_part(recv, 0, arriving);
        *first = shape == FORM_APPEND ? leaving : 0;
        return recv;
    }
    if (recv_forms) {
        const form shape = form_draw(&self->own, self->plan.recv_form, recv_forms);
        *first = operand_open_destination(recv, what, shape, arriving, &self->own);
        self->buffers[RECV] = recv->buffer;
    }
    if (!send_forms)
        return NULL;
    operand_open(send, what, form_draw(&self->own, self->plan.send_form, send_forms), leaving, 0, &self->own);
    self->buffers[SEND] = send->buffer;
    return send;
}

void trial_expect_count(trial *self, size_t count) {
    self->counts_status = true;
    self->expected.bytes = count * self->plan.element->type.size;
    self->expected.count = self->expected.bytes / self->buffers[RECV].size;
}

void trial_prepare(trial *self, msv_comm *comm, const trial_plan *plan) {
    *self = (trial){.plan = *plan, .comm = comm, .rank = msv_rank(comm), .ranks = msv_size(comm)};
    self->shared = dice_from(plan->seed, 2);
    self->own = dice_from(plan->seed, 3 + (uint64_t)self->rank);
    self->root = plan->root;
    self->op = plan->op;
    for (role which = SEND; which < ROLES; which++)
        self->buffers[which] = MSV_NONE;
    if (plan->operation >= COLLECTIVES)
        message_prepare(self);
    else if (operations[plan->operation].reduces)
        reduction_prepare(self);
    else if (plan->operation != DO_BARRIER)
        movement_prepare(self);
}

void trial_start(trial *self) {
    if (self->plan.operation >= COLLECTIVES)
        message_start(self);
    else if (operations[self->plan.operation].reduces)
        reduction_start(self);
    else
        movement_start(self);
    if (!self->plan.nonblocking)
        return;
    if (!self->requests[0])
        self->statuses[0].error = msv_error_code(self->comm);
    for (role which = SEND; which < ROLES; which++)
        operand_reclaim(&self->operands[which]);
}

void trial_wait(trial *self) {
    for (size_t i = 0; i < LENGTH_OF(self->requests); i++)
        if (self->requests[i])
            self->statuses[i] = msv_wait(&self->requests[i]);
}

msv_code trial_error(const trial *self) {
    return self->statuses[0].error ? self->statuses[0].error : self->statuses[1].error;
}

void trial_close(trial *self) {
    for (role which = SEND; which < ROLES; which++)
        operand_close(&self->operands[which]);
}

static const char *form_name(const operand *buffer) {
    static const char *const names[FORMS] = {"any", "span", "view", "bytes", "value", "into", "append"};
    return buffer->element ? names[buffer->form] : "none";
}

const char *trial_describe(const trial *self, const char *problem) {
    static char text[2048];
    const trial_plan *plan = &self->plan;
    (void)snprintf(
        text, sizeof text,
        "%s\n  rank %d of %d (%s): %s %s of %zu x %s, root %d, operator %d, %s to %s, plan %#llx", problem,
        self->rank, self->ranks, msv_transport(self->comm), plan->nonblocking ? "non-blocking" : "blocking",
        operations[plan->operation].name, plan->count, plan->element->name, plan->root, (int)plan->op,
        form_name(&self->operands[SEND]), form_name(&self->operands[RECV]), (unsigned long long)plan->seed);
    return text;
}

static const char *check_operands(const trial *self, bool succeeded) {
    static const char *const names[ROLES] = {
        "the source",   "the destination",  ".send_counts",     ".send_displs", ".recv_counts",
        ".recv_displs", ".recv_counts_out", ".recv_displs_out", ".owners",      ".index"};
    for (role which = SEND; which < ROLES; which++) {
        const operand *buffer = &self->operands[which];
        if (!buffer->element)
            continue;
        const char *problem = succeeded ? operand_check(buffer) : operand_check_bounds(buffer);
        if (problem) {
            char text[256];
            (void)snprintf(text, sizeof text, "%s %s", names[which], problem);
            return trial_describe(self, text);
        }
    }
    return NULL;
}

const char *trial_check_bounds(const trial *self) {
    const operand *recv = &self->operands[RECV];
    /* Between nodes, memory can run out after other blocks have replaced the old content. */
    const bool emptied =
        recv->form == FORM_INTO && recv->vector.len == 0 && strstr(msv_transport(self->comm), "mpi");
    if (recv->element && !emptied && !operand_kept_its_content(recv))
        return trial_describe(self, "the call failed, and still changed its vector");
    return check_operands(self, false);
}

const char *trial_check(const trial *self) {
    if (trial_error(self))
        return trial_describe(self, msv_error_text(self->comm));
    const msv_status got = self->statuses[0];
    const msv_status due = self->expected;
    const bool is_message = self->plan.operation >= COLLECTIVES;
    if (got.cancelled || (self->counts_status && (got.count != due.count || got.bytes != due.bytes)) ||
        (is_message && (got.source != due.source || got.tag != due.tag))) {
        char text[256];
        (void)snprintf(text, sizeof text,
                       "the status has count %zu, %zu bytes, source %d and tag %d, not %zu, %zu, %d and %d",
                       got.count, got.bytes, got.source, got.tag, due.count, due.bytes, due.source, due.tag);
        return trial_describe(self, text);
    }
    return check_operands(self, true);
}

const char *trial_run(msv_comm *comm, const trial_plan *plan) {
    trial self;
    trial_prepare(&self, comm, plan);
    trial_start(&self);
    trial_wait(&self);
    const char *problem = trial_check(&self);
    trial_close(&self);
    return problem;
}
