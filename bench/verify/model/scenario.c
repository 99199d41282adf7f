#include "scenario.h"

#include <stdlib.h>
#include <string.h>

const scenario scenarios[] = {{"communicators", play_communicators},
                              {"batch", play_batch},
                              {"exact_sums", play_exact_sums},
                              {"exchange", play_exchange},
                              {"neighbours", play_neighbours},
                              {"sparse", play_sparse},
                              {"route", play_route},
                              {"ghosts", play_ghosts},
                              {"own_plan", play_own_plan},
                              {"halo", play_halo},
                              {"transpose", play_transpose},
                              {"blocks", play_blocks}};
const size_t scenario_count = LENGTH_OF(scenarios);

typedef struct block {
    struct block *next;
    max_align_t content[];
} block;

void *stage_take(stage *self, size_t count, size_t size) {
    block *fresh = calloc(1, sizeof *fresh + count * size);
    if (!fresh)
        msv_abort(EXIT_FAILURE, "no memory for %zu elements of %zu bytes", count, size);
    fresh->next = self->blocks;
    self->blocks = fresh;
    return fresh->content;
}

void scenario_play(const scenario *which, stage *self) {
    self->rank = msv_rank(self->comm);
    self->ranks = msv_size(self->comm);
    which->play(self);
    while (self->blocks) {
        block *first = self->blocks;
        self->blocks = first->next;
        free(first);
    }
}

bool stage_passed(stage *self, msv_code error) {
    if (!self->error)
        self->error = error;
    if (error && self->on_error)
        self->on_error(self);
    return self->control ? !msv_any(self->control, error) : !error;
}

bool stage_made(stage *self, const void *object, const msv_comm *comm) {
    stage_expect(self, object || msv_error_code(comm), "a call gave NULL, and no error");
    return stage_passed(self, object ? MSV_OK : msv_error_code(comm)) && object;
}

static void announce_wait(const stage *self, bool is_before) {
    if (self->around_wait)
        self->around_wait(self, is_before);
}

bool stage_waited(stage *self, msv_request *request) {
    stage_expect(self, request || msv_error_code(self->comm), "a start gave NULL, and no error");
    announce_wait(self, true);
    const msv_code error = request ? msv_wait(&request).error : msv_error_code(self->comm);
    announce_wait(self, false);
    return stage_passed(self, error);
}

bool stage_ran(stage *self, msv_plan *plan, msv_buffer array, msv_buffer to) {
    const msv_code begun = msv_plan_begin(plan, array, .to = to).error;
    announce_wait(self, true);
    const msv_code error = begun ? begun : msv_plan_end(plan).error;
    announce_wait(self, false);
    return stage_passed(self, error);
}

void stage_expect(stage *self, bool holds, const char *what) {
    if (!holds && !self->wrong)
        self->wrong = what;
}

void play_communicators(stage *self) {
    msv_comm *copy = msv_dup(self->comm);
    if (stage_made(self, copy, self->comm)) {
        msv_comm *turned = msv_split(copy, 0, .key = -self->rank);
        if (stage_made(self, turned, copy)) {
            stage_expect(self, msv_rank(turned) == self->ranks - 1 - self->rank, "the order of a split");
            char *text = msv_bcast_string(turned, "some text");
            if (stage_made(self, text, turned)) {
                stage_expect(self, strcmp(text, "some text") == 0, "a broadcast string");
                (void)stage_passed(self, msv_print_all(turned, "%s", "").error);
            }
            msv_free(text);
        }
        (void)stage_passed(self, msv_comm_free(turned).error);
    }
    (void)stage_passed(self, msv_comm_free(copy).error);
}

static bool sums_are_right(const stage *self, const int64_t *sums, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int64_t rest = sums[i];
        for (int rank = 0; rank < self->ranks; rank++)
            rest -= stage_value(self, (uint64_t)rank, i);
        if (rest != 0)
            return false;
    }
    return true;
}

/* Only an exact sum keeps the ones. */
static const double cancelling[] = {1e16, 1, -1e16, 1};

void play_batch(stage *self) {
    msv_batch *batch = msv_batch_new(self->comm);
    int64_t *mine = stage_take(self, self->count, sizeof *mine);
    for (size_t i = 0; i < self->count; i++)
        mine[i] = stage_value(self, (uint64_t)self->rank, i);
    msv_vec(int64_t) sums = {0};
    msv_vec(int) ranks = {0};
    const int root = (int)(self->seed % (uint64_t)self->ranks);
    int said = self->rank;
    int owner = -1;
    float most = 0;
    double exact = 0;
    bool going = stage_made(self, batch, self->comm);
    if (going) {
        msv_batch_allreduce(batch, msv_span(mine, self->count), msv_into(&sums), MSV_SUM);
        msv_batch_allgather(batch, msv_value(self->rank), msv_into(&ranks));
        msv_batch_bcast(batch, msv_one(said), .root = root);
        msv_batch_allreduce(batch, msv_value((float)self->rank), msv_one(most), MSV_MAXLOC,
                            .owners = msv_one(owner));
        msv_batch_sum_exact(batch, msv_span(cancelling, 4), msv_one(exact));
    }
    for (int run = 0; run < 2 && going; run++) {
        going = (self->seed + (uint64_t)run) % 2 ? stage_passed(self, msv_batch_run(batch).error)
                                                 : stage_waited(self, msv_batch_start(batch));
        if (!going)
            break;
        stage_expect(self, sums.len == self->count && sums_are_right(self, sums.data, sums.len),
                     "a batch's sums");
        stage_expect(self, ranks.len == (size_t)self->ranks && ranks.data[root] == root && said == root,
                     "what a batch moved");
        stage_expect(self, owner == self->ranks - 1 && exact == 2 * self->ranks,
                     "a batch's owner or exact sum");
        sums.len = ranks.len = 0;
    }
    msv_batch_free(batch);
    msv_vec_free(&sums);
    msv_vec_free(&ranks);
}

void play_exact_sums(stage *self) {
    const size_t count = 4 * (self->count / 4 + 1);
    double *terms = stage_take(self, count, sizeof *terms);
    double *threes = stage_take(self, count, sizeof *threes);
    for (size_t i = 0; i < count; i++) {
        terms[i] = cancelling[(i + (size_t)self->rank) % 4];
        threes[i] = 3;
    }
    const double ones = (double)count / 2 * self->ranks;
    const double sum = msv_sum_exact(self->comm, msv_span(terms, count));
    if (!stage_passed(self, sum > 0 ? MSV_OK : msv_error_code(self->comm)))
        return;
    const double dot = msv_dot_exact(self->comm, msv_span(terms, count), msv_span(threes, count));
    if (stage_passed(self, dot > 0 ? MSV_OK : msv_error_code(self->comm)))
        stage_expect(self, sum == ones && dot == 3 * ones, "an exact sum or dot product");
}
