/* Gathers a different number of values from each rank. The call is in twins/allgather_missive.h. */
#include "twins/allgather_missive.h"

int main(int argc, char **argv) {
    enum { LEAST = 3 };
    msv_comm *world = msv_init(&argc, &argv);
    doubles mine = {0}, all = {0};
    allgather_fill(&mine, msv_rank(world), LEAST);

    allgather_with_missive(world, &mine, &all);

    const bool right = msv_all(world, allgather_is_right(&all, msv_size(world), LEAST));
    msv_print(world, "gathered %zu values: %s\n", all.len, right ? "right" : "WRONG");
    msv_vec_free(&mine);
    msv_vec_free(&all);
    msv_finalize();
    return !right;
}
