/* The model of messages: a shift of all ranks' data around the communicator. Receives are posted in the
 * order of their trials, so a wildcard matches rightly as long as pending trials have different tags. */
#include "family.h"

static void fill_message(const trial *self, int from, void *out) {
    fill_bytes(out, trial_varied_count(self, (uint64_t)from) * self->plan.element->type.size,
               dice_mix(self->plan.seed, (uint64_t)from));
}

void message_prepare(trial *self) {
    self->to = (self->rank + self->plan.root) % self->ranks;
    self->from = (self->rank + self->ranks - self->plan.root) % self->ranks;
    self->send_tag = self->recv_tag = self->plan.tag;
    const size_t leaving = trial_varied_count(self, (uint64_t)self->rank);
    const size_t arriving = trial_varied_count(self, (uint64_t)self->from);
    const bool in_place =
        self->plan.operation == DO_SENDRECV && trial_draw_placing(self, false) == PLACE_SAME_START;
    size_t first = 0;
    operand *source = trial_open_both(self, in_place, leaving, FORMS_SOURCE | FORMS_UNTYPED, arriving,
                                      FORMS_DESTINATION | FORMS_UNTYPED, &first);
    fill_message(self, self->rank, source->expected);
    operand_load(source);
    fill_message(self, self->from, operand_at(&self->operands[RECV], first));
    trial_expect_count(self, arriving);
    self->expected.source = self->from;
    self->expected.tag = self->plan.tag;
    if (dice_one_in(&self->own, 3))
        *(dice_one_in(&self->own, 2) ? &self->from : &self->recv_tag) = MSV_ANY;
}

static void start_send(trial *self) {
    self->requests[1] = self->plan.operation == DO_SSEND
                            ? msv_issend(self->comm, self->buffers[SEND], self->to, .tag = self->send_tag)
                            : msv_isend(self->comm, self->buffers[SEND], self->to, .tag = self->send_tag);
    if (!self->requests[1])
        self->statuses[1].error = msv_error_code(self->comm);
}

static void send_and_wait(trial *self) {
    self->statuses[1] = self->plan.operation == DO_SSEND
                            ? msv_ssend(self->comm, self->buffers[SEND], self->to, .tag = self->send_tag)
                            : msv_send(self->comm, self->buffers[SEND], self->to, .tag = self->send_tag);
}

/* The receive then names what the probe saw, and so fails its check if that was wrong. */
static void probe(trial *self) {
    msv_status seen = {0};
    if (!msv_try_probe(self->comm, self->from, &seen, .tag = self->recv_tag))
        seen = msv_probe(self->comm, self->from, .tag = self->recv_tag);
    self->from = seen.source;
    self->recv_tag = seen.tag;
    self->expected.bytes = seen.bytes;
}

void message_start(trial *self) {
    const operation what = self->plan.operation;
    if (what == DO_SENDRECV) {
        TRIAL_CALL(self, sendrecv, self->comm, self->buffers[SEND], self->to, self->buffers[RECV], self->from,
                   .send_tag = self->send_tag, .recv_tag = self->recv_tag);
        return;
    }
    if (what != DO_PROBE && !self->plan.nonblocking && dice_one_in(&self->own, 2)) {
        self->requests[0] = msv_irecv(self->comm, self->buffers[RECV], self->from, .tag = self->recv_tag);
        send_and_wait(self);
    } else {
        start_send(self);
        if (what == DO_PROBE)
            probe(self);
        TRIAL_CALL(self, recv, self->comm, self->buffers[RECV], self->from, .tag = self->recv_tag);
    }
    if (!self->plan.nonblocking)
        trial_wait(self);
}
