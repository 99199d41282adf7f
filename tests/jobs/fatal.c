/* Makes the mistake that its argument names, and should not survive it. */
#include "model/ledger.h"
#include "support/mistakes.h"

#include <stdio.h>
#include <string.h>

static void spoil_collective(msv_comm *world, const mistake *made) {
    operation in = made->operations & 1 << DO_ALLREDUCE ? DO_ALLREDUCE : DO_BARRIER;
    while (!(made->operations & 1U << in))
        in++;
    trial call;
    mistake_prepare(&call, world, made, in, 40, 1);
    trial_start(&call);
    trial_wait(&call);
}

static void spoil_message(msv_comm *world, const char *name) {
    const int last = msv_size(world) - 1;
    const double sent[3] = {0};
    double two[2];
    long three[3];
    msv_request *pending = NULL;
    if (msv_rank(world) == last)
        pending = msv_isend(world, msv_span(sent, 3), strcmp(name, "message_peer") == 0 ? -1 : 0,
                            .site = {"sender.c", 12});
    if (msv_rank(world) == 0)
        msv_recv(world, strcmp(name, "message_type") == 0 ? msv_span(three, 3) : msv_span(two, 2), last);
    msv_wait(&pending);
}

static void run_out_of_memory(msv_comm *world) {
    static ledger account;
    static const double mine[1000];
    msv_vec(double) all = {0};
    ledger_open(&account);
    ledger_refuse(&account, msv_rank(world) == msv_size(world) - 1, true);
    msv_allgather(world, msv_span(mine, 1000), msv_into(&all));
}

/* The message that is awaited is behind one that cannot be kept. */
static void starve(msv_comm *world) {
    static ledger account;
    static const double unexpected[1000];
    msv_on_error(world, MSV_ERRORS_RETURN);
    ledger_open(&account);
    if (msv_rank(world) == 0) {
        msv_send(world, msv_span(unexpected, 1000), 1, .tag = 1);
        msv_send(world, MSV_NONE, 1, .tag = 2);
    } else {
        ledger_refuse(&account, 1, true);
        msv_recv(world, MSV_NONE, 0, .tag = 2);
    }
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "before_init") == 0)
        msv_barrier(NULL);
    msv_comm *world = msv_init(&argc, &argv);
    for (size_t i = 0; i < mistake_count; i++)
        if (strcmp(name, mistakes[i].name) == 0)
            spoil_collective(world, &mistakes[i]);
    if (strncmp(name, "message_", strlen("message_")) == 0)
        spoil_message(world, name);
    if (strcmp(name, "no_memory") == 0)
        run_out_of_memory(world);
    if (strcmp(name, "starved") == 0)
        starve(world);
    if (strcmp(name, "init_twice") == 0)
        msv_init(NULL, NULL);
    if (strcmp(name, "abort") == 0 && msv_rank(world) == msv_size(world) - 1)
        msv_abort(42, "the mesh has %d holes", 3);
    msv_barrier(world);
    msv_finalize();
    if (strcmp(name, "after_finalize") == 0)
        msv_barrier(world);
    puts("survived");
    return 0;
}
