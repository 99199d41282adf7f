/* What the drop-in costs where it gains nothing: calls that it passes on, and making communicators. */
#include "compare/compare.h"

typedef struct state {
    MPI_Comm comm; /* made without the drop-in, which therefore does not serve it */
    int peer;
    double out, in;
} state;

static void bounce(state *s) {
    if (bench_job.rank % 2 == 0)
        MPI_Send(&s->out, 1, MPI_DOUBLE, s->peer, 0, s->comm);
    MPI_Recv(&s->in, 1, MPI_DOUBLE, s->peer, 0, s->comm, MPI_STATUS_IGNORE);
    if (bench_job.rank % 2 == 1)
        MPI_Send(&s->out, 1, MPI_DOUBLE, s->peer, 0, s->comm);
}

static void swap(state *s) {
    MPI_Request requests[2];
    MPI_Irecv(&s->in, 1, MPI_DOUBLE, s->peer, 0, s->comm, &requests[0]);
    MPI_Isend(&s->out, 1, MPI_DOUBLE, s->peer, 0, s->comm, &requests[1]);
    MPI_Waitall(2, requests, bench_no_statuses());
}

BENCH_LOOP(pingpong, state *s, bounce(s))
BENCH_LOOP(exchange, state *s, swap(s))
BENCH_LOOP(allreduce, state *s, MPI_Allreduce(&s->out, &s->in, 1, MPI_DOUBLE, MPI_MAX, s->comm))

#define MAKING(name, ...) BENCH_LOOP(name, state *s, MPI_Comm made; __VA_ARGS__; MPI_Comm_free(&made))
MAKING(duplicate, MPI_Comm_dup(MPI_COMM_WORLD, &made))
MAKING(split, MPI_Comm_split(MPI_COMM_WORLD, 0, -bench_job.rank, &made))
MAKING(grid, MPI_Cart_create(MPI_COMM_WORLD, 1, &bench_job.size, &(int){1}, 0, &made))

static void reset(void *opaque) {
    state *s = opaque;
    s->out = (double)bench_epoch;
    s->in = s->peer == MPI_PROC_NULL ? s->out : -1;
}

static bool check(void *opaque) {
    const state *s = opaque;
    return s->in == s->out;
}

static void run(void) {
    static const struct {
        const char *name, *rival;
        bench_loop *loop;
        size_t bytes;
    } rows[] = {{"passed on pingpong", "MPI_Send + MPI_Recv", pingpong, sizeof(double)},
                {"passed on exchange", "MPI_Waitall", exchange, sizeof(double)},
                {"passed on allreduce", "MPI_Allreduce", allreduce, sizeof(double)},
                {"duplicate and free", "MPI_Comm_dup", duplicate, 0},
                {"split and free", "MPI_Comm_split", split, 0},
                {"grid and free", "MPI_Cart_create", grid, 0}};
    state s = {.peer = (bench_job.rank ^ 1) < bench_job.size ? bench_job.rank ^ 1 : MPI_PROC_NULL};
    MPI_Comm_dup(MPI_COMM_WORLD, &s.comm);
    for (size_t i = 0; bench_has_drop_in && i < MSV_LENGTH(rows); i++)
        if (bench_row(rows[i].bytes, 0, "%s", rows[i].name))
            bench_measure(&(bench_race){&s, .reset = reset, .check = rows[i].bytes ? check : NULL,
                                        .rivals = {{rows[i].rival, rows[i].loop}}});
    MPI_Comm_free(&s.comm);
}

BENCH_GROUP(drop_in) = {{"drop-in", "with --drop-in: calls passed on, and making communicators", .order = 65},
                        run};
