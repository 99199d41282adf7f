#include "compare/sleepers.h"

#include "harness/job.h"

#include <sched.h>
#include <time.h>

enum { RACERS = 2 };

#if MSV_HAVE_MPI
static void talk_to_all(void) {
    const int ranks = bench_job.size;
    for (int shift = 1; shift < ranks; shift++) {
        const int to = (bench_job.rank + shift) % ranks;
        const int from = (bench_job.rank + ranks - shift) % ranks;
        int got = 0;
        MPI_Request requests[2];
        MPI_Irecv(&got, 1, MPI_INT, from, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&shift, 1, MPI_INT, to, 0, MPI_COMM_WORLD, &requests[1]);
        msv_sendrecv(bench_job.world, msv_value(shift), to, msv_one((int){0}), from);
        for (int done = 0; MPI_Testall(2, requests, &done, bench_no_statuses()), !done;)
            (void)sched_yield();
    }
}

static void barrier_asleep(long nanoseconds) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        (void)nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

/* A rank that the launcher has bound stays where it is. */
static void take_own_processor(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < RACERS)
        return;
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && seen++ != bench_job.rank)
            CPU_CLR(cpu, &allowed);
    (void)sched_setaffinity(0, sizeof allowed, &allowed);
}

bool bench_sleepers_begin(void) {
    const bool races = bench_job.rank < RACERS;
    MPI_Comm_split(MPI_COMM_WORLD, races ? 0 : MPI_UNDEFINED, 0, &bench_job.awake);
    talk_to_all();
    barrier_asleep(1000000);
    if (races)
        take_own_processor();
    bench_job.size = RACERS;
    return races;
}

/* The sleepers say nothing meanwhile, so that the two find nothing of theirs in a queue. */
void bench_sleepers_end(void) {
    MPI_Comm_size(MPI_COMM_WORLD, &bench_job.size);
    if (bench_job.rank < RACERS)
        MPI_Comm_free(&bench_job.awake);
    bench_job.awake = MPI_COMM_WORLD;
    for (int rank = RACERS; bench_job.rank == 0 && rank < bench_job.size; rank++)
        MPI_Send(NULL, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
    for (int is_woken = bench_job.rank < RACERS; !is_woken;) {
        (void)nanosleep(&(struct timespec){.tv_nsec = 500000000}, NULL);
        for (int probes = 0; probes < 8 && !is_woken; probes++)
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &is_woken, MPI_STATUS_IGNORE);
    }
    if (bench_job.rank >= RACERS)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    barrier_asleep(1000000);
}
#else
bool bench_sleepers_begin(void) {
    return bench_job.rank < RACERS;
}

void bench_sleepers_end(void) {}
#endif
