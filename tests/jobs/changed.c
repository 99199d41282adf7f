/* Under MISSIVE_CHECK, with errors returned: buffers that change while an active operation uses them, and
 * some that may.
 */
#include "support/scenes.h"

#include <stdlib.h>
#include <string.h>

enum { LARGE = 100000 };

static double from[LARGE], to[LARGE];
static msv_comm *world;
static int me, next, previous;

/* `start` names the call that the error must blame; NULL if there must be none. */
static void expect_at(msv_status status, const char *what, const char *start, msv_site site) {
    const char *text = msv_error_text(world);
    if (start ? status.error != MSV_ERR_STATE || !strstr(text, what) || !strstr(text, "was changed") ||
                    !strstr(text, start) || !strstr(text, "changed.c:")
              : status.error != MSV_OK)
        msv_abort_at(site, 3, "code %d, and: %s", (int)status.error, text);
    msv_error_clear(world);
    msv_barrier(world);
}

#define expect_blame(status, what, start) expect_at(status, what, start, MSV_HERE)
#define expect_none(status) expect_at(status, NULL, NULL, MSV_HERE)

static void messages(size_t count) {
    for (int changed = 0; changed < 3; changed++) {
        msv_request *receive = msv_irecv(world, msv_span(to, count), previous);
        if (changed == 2)
            to[count - 1]++;
        msv_request *send = msv_isend(world, msv_span(from, count), next);
        /* Alone, the send has filled the destination. */
        if (changed == 2 && next == me) {
            msv_wait(&receive);
            receive = msv_irecv(world, msv_span(to, count), me);
            to[0]++;
            (void)msv_test(&receive);
            msv_send(world, msv_span(from, count), me);
        }
        from[count / 2] += changed == 1;
        const msv_status received = msv_wait(&receive);
        if (changed == 2)
            expect_blame(received, "the destination", "msv_irecv");
        else
            expect_none(received);
        expect_at(msv_wait(&send), "the source", changed == 1 ? "msv_isend" : NULL, MSV_HERE);
    }
}

static void views(void) {
    msv_layout *even = msv_layout_strided(double, 1000, 1, 2);
    for (size_t changed = 1000; changed <= 1001; changed++) {
        msv_request *pending = msv_isendrecv(world, msv_view(from, even), next, msv_view(to, even), previous);
        from[changed]++;
        to[1]++;
        expect_at(msv_wait(&pending), "the source", changed % 2 ? NULL : "msv_isendrecv", MSV_HERE);
    }
    msv_request *pending =
        msv_isendrecv(world, msv_view(from, even), next, msv_view(from + 1, even), previous);
    expect_none(msv_wait(&pending));
    msv_layout_free(even);
}

static void collectives(size_t count) {
    msv_request *pending = msv_iallreduce(world, msv_span(from, count), msv_span(to, count), MSV_SUM);
    from[0]++;
    expect_blame(msv_wait(&pending), "the source", "msv_iallreduce");

    pending = msv_iallreduce(world, msv_span(to, count), msv_span(to, count), MSV_SUM);
    msv_barrier(world);
    expect_none(msv_wait(&pending));

    /* Only the root has a source here, and only the root a destination there. */
    pending = msv_ibcast(world, msv_span(from, count));
    from[0] += me == 0;
    expect_at(msv_wait(&pending), "the source", me == 0 ? "msv_ibcast" : NULL, MSV_HERE);
    pending = msv_ireduce(world, msv_span(from, count), msv_span(to, count), MSV_MAX);
    to[0] += me != 0;
    expect_none(msv_wait(&pending));
}

static void in_place(void) {
    double value = 1;
    msv_request *pending = msv_iallreduce(world, msv_one(value), msv_one(value), MSV_SUM);
    value = -1;
    expect_blame(msv_wait(&pending), "1 x double", "msv_iallreduce");

    pending = msv_iallreduce(world, msv_value(value), msv_one(to[0]), MSV_SUM);
    value++;
    expect_none(msv_wait(&pending));

    msv_vec(double) grown = {0};
    msv_vec_push(&grown, 1);
    pending = msv_iallgatherv(world, msv_of(grown), msv_append(&grown));
    expect_none(msv_wait(&pending));
    msv_vec_free(&grown);
}

static void plans(void) {
    const int owned[2] = {2 * me, 2 * me + 1};
    msv_plan *ghosts = msv_plan_ghosts(world, msv_span(owned, 2), msv_value(2 * next));
    double u[3] = {0};
    /* The first point is sent, the second stays here, and the third is received. */
    for (int changed = 0; changed < 3; changed++) {
        msv_plan_begin(ghosts, msv_span(u, 3));
        u[changed] += 10 + changed;
        expect_at(msv_plan_end(ghosts), changed ? "the destination" : "the source",
                  changed == 1 ? NULL : "msv_plan_begin", MSV_HERE);
    }
    msv_plan_reduce_begin(ghosts, msv_span(u, 3), MSV_SUM);
    u[0]++;
    expect_none(msv_plan_end(ghosts));
    msv_plan_free(ghosts);
}

static void batches(void) {
    msv_batch *batch = msv_batch_new(world);
    msv_batch_allreduce(batch, msv_one(from[0]), msv_one(to[0]), MSV_SUM);
    msv_request *pending = msv_batch_start(batch);
    from[0]++;
    expect_none(msv_wait(&pending));
    pending = msv_batch_start(batch);
    msv_barrier(world);
    to[0]++;
    expect_blame(msv_wait(&pending), "a destination", "msv_batch_start");
    msv_batch_free(batch);
}

int main(int argc, char **argv) {
    world = msv_init(&argc, &argv);
    msv_on_error(world, MSV_ERRORS_RETURN);
    me = msv_rank(world);
    next = (me + 1) % msv_size(world);
    previous = (me + msv_size(world) - 1) % msv_size(world);
    const size_t counts[] = {1, LARGE};
    for (size_t i = 0; i < 2; i++) {
        messages(counts[i]);
        collectives(counts[i]);
    }
    views();
    in_place();
    plans();
    batches();
    msv_finalize();
    return EXIT_SUCCESS;
}
