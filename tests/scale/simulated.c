/* A job for SimGrid's SMPI. It sets Missive up, then runs each operation through Missive and through raw MPI,
 * whose results must be equal. Each line that it prints has a kind of figure, a name, the rank count and the
 * maximum over the ranks, between tabs. TEST_OPERATIONS is a shell pattern for those to run. */
#include "model/dice.h"
#include "model/ledger.h"
#include "rivals.h"
#include "waiting.h"

#include <fnmatch.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Figures are gathered once, at the end: each message between 1,024 ranks takes long to simulate. */
enum { MAX_FIGURES = 80, LABEL_BYTES = 80 };
static double figures[MAX_FIGURES];
static char labels[MAX_FIGURES][LABEL_BYTES];
static int figure_count;

static void record(const char *kind, const char *name, double value) {
    if (figure_count == MAX_FIGURES)
        msv_abort(EXIT_FAILURE, "there are more than %d figures", MAX_FIGURES);
    (void)snprintf(labels[figure_count], LABEL_BYTES, "%s\t%s", kind, name);
    figures[figure_count++] = value;
}

static void print_max_figures(const job *j) {
    double max[MAX_FIGURES];
    MPI_Reduce(figures, max, figure_count, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    for (int i = 0; j->rank == 0 && i < figure_count; i++)
        printf("%s\t%d\t%.0f\n", labels[i], j->ranks, max[i]);
}

/* All ranks read one clock, so they can start at one instant, which a barrier would not give. */
static double start_together(void) {
    static double start;
    const double rest = ++start - MPI_Wtime();
    if (rest <= 0)
        msv_abort(EXIT_FAILURE, "a step took more than a simulated second");
    const long nanoseconds = (long)(1e9 * rest);
    const struct timespec pause = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    (void)nanosleep(&pause, NULL);
    return start;
}

static double microseconds_since(double start) {
    return 1e6 * (MPI_Wtime() - start);
}

static void make_world(job *j) {
    j->world = msv_init(NULL, NULL);
}

static void make_halo(job *j) {
    j->grid = msv_grid_new(j->world, msv_ints(0, 0), .periodic = {true, true});
    j->plate = msv_darray_new(j->grid, int64_t, msv_ints(TILE * j->grid->shape[0], TILE * j->grid->shape[1]),
                              .ghosts = 1);
    j->halo = msv_plan_halo(j->plate);
}

/* Each rank owns one id, and needs those of its neighbours. They lie as far apart as in a large mesh. */
static void make_ghosts(job *j) {
    enum { IDS_APART = 100000 };
    int needed[NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++)
        needed[i] = IDS_APART * j->neighbours[i];
    j->ghosts = msv_plan_ghosts(j->world, msv_value(IDS_APART * j->rank), msv_span(needed, NEIGHBOURS));
}

static void set_up(job *j, const char *name, void (*make)(job *), const ledger *heap) {
    const double start = start_together();
    blocks_run = 0;
    make(j);
    record("microseconds", name, microseconds_since(start));
    record("basic blocks", name, blocks_run);
    record("peak heap", name, (double)heap->peak_bytes);
}

static void *zeroed(size_t count, size_t size) {
    void *block = calloc(count, size);
    if (!block)
        msv_abort(EXIT_FAILURE, "out of memory");
    return block;
}

static void make_data(job *j) {
    const size_t ranks = (size_t)j->ranks;
    j->capacity = LARGE + 2 * ranks;
    j->send = zeroed(3 * j->capacity, sizeof *j->send);
    j->recv = j->send + j->capacity;
    for (size_t i = 0; i < j->capacity; i++)
        j->send[i] = (int64_t)(dice_mix((uint64_t)j->rank, i) >> 24);
    j->counts = zeroed(5 * ranks, sizeof *j->counts);
    j->displs = j->counts + ranks;
    j->send_counts = j->displs + ranks;
    j->send_displs = j->send_counts + ranks;
    j->recv_counts = j->send_displs + ranks;
    /* One from each sixth of the job. */
    for (int i = 0; i < NEIGHBOURS; i++) {
        const int sixth = j->ranks / NEIGHBOURS;
        j->neighbours[i] = i * sixth + (int)(dice_mix((uint64_t)i, (uint64_t)j->rank) % (uint64_t)sixth);
        j->send_counts[j->neighbours[i]] = 1;
        j->send_displs[j->neighbours[i]] = i;
    }
    for (int rank = 0, sum = 0; rank < j->ranks; sum += j->counts[rank++]) {
        j->counts[rank] = rank % 3;
        j->displs[rank] = sum;
    }
}

static double time_of(void (*operation)(const job *), const job *j) {
    memset(j->recv, 0, j->capacity * sizeof *j->recv);
    const double start = start_together();
    operation(j);
    return microseconds_since(start);
}

static void race(job *j, const rival *pair) {
    int64_t *expected = j->recv + j->capacity;
    j->count = pair->count;
    const double raw = time_of(pair->raw, j);
    memcpy(expected, j->recv, j->capacity * sizeof *expected);
    const double missive = time_of(pair->missive, j);
    if (memcmp(expected, j->recv, j->capacity * sizeof *expected) != 0)
        msv_abort(EXIT_FAILURE, "%s differs from raw MPI's result", pair->name);
    record("raw", pair->name, raw);
    record("missive", pair->name, missive);
    record("has result", pair->name, !pair->count || expected[0] != 0);
}

int main(int argc, char **argv) {
    job j = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &j.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &j.ranks);
    const char *chosen = getenv("TEST_OPERATIONS");
    ledger heap;
    ledger_open(&heap);
    set_up(&j, "msv_init", make_world, &heap);
    if (strcmp(msv_transport(j.world), "mpi") != 0 || j.ranks < NEIGHBOURS)
        msv_abort(EXIT_FAILURE, "%d ranks or more are needed, each on its own host", NEIGHBOURS);
    set_up(&j, "grid, array and halo plan", make_halo, &heap);
    make_data(&j);
    set_up(&j, "plan of ghosts", make_ghosts, &heap);
    for (size_t i = 0; i < rival_count; i++)
        if (!chosen || fnmatch(chosen, rivals[i].name, 0) == 0)
            race(&j, &rivals[i]);
    record("peak heap", "all operations", (double)heap.peak_bytes);

    (void)start_together();
    msv_plan_free(j.ghosts);
    msv_plan_free(j.halo);
    msv_darray_free(j.plate);
    msv_grid_free(j.grid);
    free(j.send);
    free(j.counts);
    msv_finalize();
    print_max_figures(&j);
    MPI_Finalize();
    ledger_close();
    return EXIT_SUCCESS;
}
