/* Breadth-first search on a generated graph. The algorithm is in twins/bfs_missive.h. */
#include "twins/bfs_missive.h"

#include <inttypes.h>

int main(int argc, char **argv) {
    enum { VERTICES = 50000, REACH = 5000 };
    msv_comm *world = msv_init(&argc, &argv);
    search s = {0};
    search_start(&s, msv_rank(world), msv_size(world), VERTICES, REACH);

    const double start = msv_time();
    search_with_missive(world, &s);
    const double seconds = msv_max(world, msv_time() - start);

    const bool right = msv_all(world, levels_are_right(&s));
    msv_print(world, "searched %" PRIu64 " vertices, %d levels deep, in %.3f s: %s\n", s.vertices,
              s.level - 1, seconds, right ? "right" : "WRONG");
    search_free(&s);
    msv_finalize();
    return !right;
}
