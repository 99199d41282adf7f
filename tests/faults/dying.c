/* dying HOW: the last rank goes in mid-job, while rank 0 sends it a large message and the others wait in a
 * collective. Each rank first writes its process id into the file "pids". */
#include "support/arenas.h"
#include "support/workload.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static void go(const char *how) {
    require(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    FILE *mark = fopen("gone", "w");
    require(mark && fclose(mark) == 0);
    if (strcmp(how, "exit_0") == 0)
        exit(0);
    if (strcmp(how, "exit_3") == 0)
        exit(3);
    if (strcmp(how, "abort") == 0)
        abort();
    (void)raise(SIGKILL);
}

int main(int argc, char **argv) {
    static char large[1 << 20];
    msv_comm *world = msv_init(&argc, &argv);
    const int last = msv_size(world) - 1;
    require(argc == 2 && count_arenas().count == 1);
    require_transport(world, "node");
    FILE *pids = fopen("pids", "a");
    require(pids && fprintf(pids, "%d\n", getpid()) > 0 && fclose(pids) == 0);
    workload_one(world, DO_ALLREDUCE, sizeof large);
    msv_barrier(world);
    if (msv_rank(world) == last) {
        msv_probe(world, 0);
        go(argv[1]);
    }
    if (msv_rank(world) == 0)
        msv_send(world, msv_span(large, sizeof large), last);
    msv_barrier(world);
    msv_finalize();
    return EXIT_SUCCESS;
}
