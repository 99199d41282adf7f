/* A user's program, built outside the tree. */
#include <missive.h>

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    msv_vec(int) ranks = {0};
    msv_allgatherv(world, msv_value(msv_rank(world)), msv_into(&ranks));
    const long long sum = msv_sum(world, ranks.data[msv_rank(world)] + 1);
    msv_print(world, "%zu ranks add up to %lld\n", ranks.len, sum);
    msv_vec_free(&ranks);
    msv_finalize();
    return 0;
}
