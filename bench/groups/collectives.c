/* The everyday collectives, on doubles. */
#include "compare/rows.h"

#include <stdlib.h>
#include <string.h>

static const bench_collective_id everyday[] = {BENCH_allreduce, BENCH_allgather, BENCH_alltoall, BENCH_bcast};

typedef struct scalars {
    msv_comm *comm;
    BENCH_IF_MPI(MPI_Comm mpi_comm;)
    int count;
    double level;
    int64_t sum;
    double max;
} scalars;

BENCH_LOOP(sum_by_missive, scalars *s, s->sum = msv_sum(s->comm, s->count))
BENCH_LOOP(max_by_missive, scalars *s, s->max = msv_max(s->comm, s->level))

#if MSV_HAVE_MPI
BENCH_LOOP(sum_by_mpi, scalars *s, int sum = 0;
           MPI_Allreduce(&s->count, &sum, 1, MPI_INT, MPI_SUM, s->mpi_comm); s->sum = sum)
BENCH_LOOP(max_by_mpi, scalars *s, MPI_Allreduce(&s->level, &s->max, 1, MPI_DOUBLE, MPI_MAX, s->mpi_comm))
#endif

/* Rank r gives r + 1 times this. */
static int unit(void) {
    return 1 + (int)(bench_epoch % 13);
}

static void reset_scalars(void *state) {
    scalars *s = state;
    s->count = (bench_job.rank + 1) * unit();
    s->level = s->count;
    s->sum = -1;
    s->max = -1;
}

static bool check_sum(void *state) {
    return ((scalars *)state)->sum == (int64_t)unit() * bench_job.size * (bench_job.size + 1) / 2;
}

static bool check_max(void *state) {
    return ((scalars *)state)->max == unit() * bench_job.size;
}

static void scalar_rows(msv_comm *comm) {
    scalars s = {.comm = comm ? comm : bench_job.world, BENCH_IF_MPI(.mpi_comm = MPI_COMM_WORLD)};
    if (bench_row(sizeof s.count, 0, "scalar int sum"))
        bench_measure(&(bench_race){&s, sum_by_missive, .reset = reset_scalars, .check = check_sum,
                                    BENCH_RIVALS({"MPI_Allreduce", sum_by_mpi})});
    if (bench_row(sizeof s.level, 0, "scalar double max"))
        bench_measure(&(bench_race){&s, max_by_missive, .reset = reset_scalars, .check = check_max,
                                    BENCH_RIVALS({"MPI_Allreduce", max_by_mpi})});
}

static void everyday_rows(msv_comm *comm, const size_t sizes[static 4]) {
    for (size_t i = 0; i < MSV_LENGTH(everyday); i++)
        for (size_t j = 0; j < 4; j++)
            bench_collective_row((bench_setup){everyday[i], sizes[j], .comm = comm}, "");
}

static void small_rows(msv_comm *comm) {
    bench_collective_row((bench_setup){BENCH_barrier, .comm = comm}, "");
    everyday_rows(comm, (const size_t[]){8, 64, 256, BENCH_KIB});
    scalar_rows(comm);
}

static void large_rows(msv_comm *comm) {
    everyday_rows(comm, (const size_t[]){16 * BENCH_KIB, 64 * BENCH_KIB, BENCH_MIB, 16 * BENCH_MIB});
}

static void run_small(void) {
    small_rows(NULL);
}

static void run_large(void) {
    large_rows(NULL);
}

/* Settings are read when a communicator is wrapped. */
static msv_comm *wrap_without_node_path(void) {
#if MSV_HAVE_MPI
    static const char setting[] = "MISSIVE_TRANSPORT";
    const char *before = getenv(setting);
    char *kept = before ? strdup(before) : NULL;
    (void)setenv(setting, "mpi", 1);
    msv_comm *comm = msv_from_mpi(MPI_COMM_WORLD, .name = "passthrough");
    (void)(kept ? setenv(setting, kept, 1) : unsetenv(setting));
    free(kept);
    return comm;
#else
    return msv_dup(bench_job.world);
#endif
}

static void run_passthrough(void) {
    msv_comm *comm = wrap_without_node_path();
    if (strstr(msv_transport(comm), "node"))
        msv_abort(BENCH_FAILED, "the node path could not be turned off");
    small_rows(comm);
    large_rows(comm);
    msv_comm_free(comm);
}

static void short_rows(bench_setup setup) {
    static const size_t sizes[] = {8, 256, BENCH_KIB};
    for (size_t i = 0; i < MSV_LENGTH(sizes); i++) {
        setup.bytes = sizes[i];
        bench_collective_row(setup, "");
    }
}

static void run_variable(void) {
    short_rows((bench_setup){BENCH_allgatherv, .kind = BENCH_INTO});
    short_rows((bench_setup){BENCH_alltoallv, .kind = BENCH_INTO});
}

static void run_nonblocking(void) {
    short_rows((bench_setup){BENCH_allgather, .started = true});
    short_rows((bench_setup){BENCH_allreduce, .started = true});
}

static void run_rooted(void) {
    static const bench_collective_id ids[] = {BENCH_bcast, BENCH_reduce, BENCH_gather, BENCH_scatter,
                                              BENCH_scan};
    static const size_t sizes[] = {8, 64, 256, 4 * BENCH_KIB};
    for (size_t i = 0; i < MSV_LENGTH(ids); i++)
        for (size_t j = 0; j < MSV_LENGTH(sizes); j++)
            bench_collective_row((bench_setup){ids[i], sizes[j], .fixed_root = true}, "");
}

BENCH_GROUP(small) = {{"small", "barrier, scalars and four collectives up to 1 KiB", .order = 10}, run_small};
BENCH_GROUP(large) = {{"large", "those collectives from 16 KiB to 16 MiB", .order = 11}, run_large};
BENCH_GROUP(variable) = {{"variable", "v-forms whose counts are worked out", .order = 12}, run_variable};
BENCH_GROUP(passthrough) = {{"passthrough", "small and large with the node path off", .order = 13},
                            run_passthrough};
BENCH_GROUP(nonblocking) = {{"nonblocking", "start and wait of small collectives", .order = 30},
                            run_nonblocking};
BENCH_GROUP(rooted) = {{"rooted", "loops of collectives from one root, and of scans", .order = 60},
                       run_rooted};
