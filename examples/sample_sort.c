/* Sorts random keys across all ranks. The algorithm is in twins/sample_sort_missive.h. */
#include "twins/sample_sort_missive.h"

int main(int argc, char **argv) {
    enum { KEYS = 100000 };
    msv_comm *world = msv_init(&argc, &argv);
    sorter s = {0};
    generate_keys(&s, msv_rank(world), KEYS);

    const double start = msv_time();
    sort_with_missive(world, &s);
    const double seconds = msv_max(world, msv_time() - start);

    const bool right = keys_are_sorted(world, &s);
    const size_t most = msv_max(world, s.keys.len);
    msv_print(world, "sorted %d keys a rank in %.3f s, and the fullest rank has %zu: %s\n", KEYS, seconds,
              most, right ? "right" : "WRONG");
    sorter_free(&s);
    msv_finalize();
    return !right;
}
