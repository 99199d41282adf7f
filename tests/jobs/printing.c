#include <missive.h>
#include <string.h>
#include <time.h>

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv, .threads = MSV_THREADS_SERIALIZED);
    const int me = msv_rank(world);
    msv_print(world, "only rank %d, %s\n", me, "100%s");

    /* The first ranks come last. */
    (void)nanosleep(&(struct timespec){.tv_nsec = 5000000L * (msv_size(world) - me)}, NULL);
    msv_print_all(world, "line of rank %d\n", me);

    static char filler[20000];
    memset(filler, '.', sizeof filler - 1);
    msv_print_all(world, "%s", me == 1 ? "" : me ? "<last>" : "<first>");
    msv_print_all(world, "%s[%d]\n", me == 0 ? filler : "", me);
    msv_print(world, "threads %s\n", msv_thread_level() >= MSV_THREADS_SERIALIZED ? "granted" : "refused");
    msv_finalize();
    return 0;
}
