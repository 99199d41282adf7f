// A C++ caller. Each rank counts the lengths of the Collatz walks from its share of the starting numbers;
// the ranks add their counts and collect the longest walks. Rank 0 checks both against working alone.
#include <missive.h>

#include <algorithm>
#include <array>
#include <vector>

namespace {

struct walk {
    long start;
    int steps;

    bool operator==(const walk &other) const { return start == other.start && steps == other.steps; }
};

struct survey {
    std::array<long, 8> histogram{}; // 50 lengths to a bin
    std::vector<walk> long_walks;
};

int steps_to_one(long n) {
    int steps = 0;
    for (; n > 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

survey explore(long first, long end) {
    survey found;
    for (long start = first; start < end; start++) {
        const int steps = steps_to_one(start);
        found.histogram[std::min<size_t>(steps / 50, found.histogram.size() - 1)]++;
        if (steps >= 270)
            found.long_walks.push_back({start, steps});
    }
    return found;
}

} // namespace

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    const int me = msv_rank(world), ranks = msv_size(world);

    long starts = me == 0 ? 50000 : 0;
    msv_bcast(world, msv_one(starts));
    survey mine = explore(1 + starts * me / ranks, 1 + starts * (me + 1) / ranks);

    msv_vec(walk) long_walks{};
    msv_allreduce(world, msv_of(mine.histogram), msv_of(mine.histogram), MSV_SUM);
    msv_gatherv(world, msv_of(mine.long_walks), msv_into(&long_walks), .root = 0);
    const size_t total = msv_sum(world, mine.long_walks.size());

    for (size_t bin = 0; bin < mine.histogram.size(); bin++)
        msv_print(world, "from %3zu steps: %5ld walks\n", 50 * bin, mine.histogram[bin]);
    msv_print(world, "%zu walks take 270 steps or more\n", total);

    if (me == 0) {
        const survey alone = explore(1, 1 + starts);
        if (alone.histogram != mine.histogram || alone.long_walks.size() != total ||
            !std::equal(long_walks.begin(), long_walks.end(), alone.long_walks.begin(),
                        alone.long_walks.end()))
            msv_abort(1, "one rank alone finds something else");
    }
    msv_vec_free(&long_walks);
    msv_finalize();
}
