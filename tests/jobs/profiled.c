/* Programs whose profiles are known in advance. The last rank is late. */
#include "support/scenes.h"

#if MSV_HAVE_MPI
#include <missive/mpi.h>
#endif

#include <stdlib.h>
#include <string.h>

static const double delay = 0.2;

static void be_late(msv_comm *comm) {
    if (msv_rank(comm) == msv_size(comm) - 1)
        sleep_for(delay);
}

static void phases(msv_comm *world) {
    double values[100] = {0};
    char name[] = "step";
    msv_barrier(world);
    msv_timer_begin(world, "solve", .site = {"phases.c", 1});
    be_late(world);
    for (int step = 0; step < 10; step++) {
        msv_timer_begin(world, name, .site = {"phases.c", 2});
        msv_allreduce(world, msv_span(values, 100), msv_span(values, 100), MSV_SUM, .site = {"phases.c", 3});
        msv_timer_end(world, "step");
    }
    msv_timer_end(world, "solve");
    name[0] = '!';

    be_late(world);
    msv_request *pending = NULL;
    if (msv_rank(world) == msv_size(world) - 1)
        pending = msv_isend(world, msv_span(values, 7), 0, .site = {"phases.c", 4});
    if (msv_rank(world) == 0)
        msv_recv(world, msv_span(values + 7, 50), MSV_ANY, .site = {"phases.c", 5});
    msv_wait(&pending);

    /* More rows than travel in one message. */
    for (int line = 1; line <= 40; line++)
        msv_barrier(world, .site = {"many.c", line});
}

static void misuse_timers(msv_comm *world) {
    msv_on_error(world, MSV_ERRORS_RETURN);
    REQUIRE(msv_timer_end(world, "none") == MSV_ERR_STATE);
    REQUIRE(msv_timer_begin(world, NULL) == MSV_ERR_ARGUMENT);
    for (int depth = 0; depth < MSV_TIMER_DEPTH; depth++)
        REQUIRE(msv_timer_begin(world, "deep", .site = {"timers.c", 1}) == MSV_OK);
    REQUIRE(msv_timer_begin(world, "deeper") == MSV_ERR_STATE);
    REQUIRE(msv_timer_end(world, "other") == MSV_ERR_STATE);
    REQUIRE(strstr(msv_error_text(world), "\"deep\", begun at timers.c:1"));
    for (int depth = 1; depth < MSV_TIMER_DEPTH; depth++)
        REQUIRE(msv_timer_end(world, "deep") == MSV_OK);
}

#if MSV_HAVE_MPI
/* Rank 0 runs another code. Only rank 2 has the setting, and all communicators are gone before the end. */
static void wrap_only(void) {
    MPI_Init(NULL, NULL);
    int me = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm others = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, me ? 0 : MPI_UNDEFINED, 0, &others);
    REQUIRE(me != 2 || setenv("MISSIVE_PROFILE", "On", 1) == 0);
    for (int round = 0; me && round < 20; round++) {
        msv_comm *comm = msv_from_mpi(others);
        if (round == 0)
            be_late(comm);
        (void)msv_sum(comm, 1.0, .site = {"wrapped.c", 1});
        msv_comm_free(comm);
    }
    if (me)
        MPI_Comm_free(&others);
    MPI_Finalize();
}
#endif

int main(int argc, char **argv) {
#if MSV_HAVE_MPI
    if (argc > 1 && strcmp(argv[1], "wrap_only") == 0) {
        wrap_only();
        return EXIT_SUCCESS;
    }
#endif
    static const scene scenes[] = {{"phases", phases}, {"misuse_timers", misuse_timers}};
    msv_comm *world = msv_init(&argc, &argv);
    play_scenes(world, scenes, sizeof scenes / sizeof *scenes, argv + 1);
    msv_finalize();
    return EXIT_SUCCESS;
}
