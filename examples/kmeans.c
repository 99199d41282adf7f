/* k-means clustering of points that rank 0 deals out, checked against the answer of one rank alone.
 *
 *     mpiexec -n 4 kmeans
 */
#include <math.h>
#include <missive.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 100003, CLUSTERS = 5, MOST_ROUNDS = 200 };

typedef struct point {
    double x, y;
} point;

typedef msv_vec(point) points;

/* All doubles, so that the ranks can sum it as such. */
typedef struct tally {
    double x, y, members;
} tally;

typedef struct clustering {
    point centres[CLUSTERS];
    tally tallies[CLUSTERS];
    int rounds;
} clustering;

/* Overlapping clouds on a circle. The coordinates are multiples of 2^-16, so their sums are exact in any
 * order, and the ranks' answer must equal one rank's to the last bit. */
static points make_points(void) {
    unsigned short seed[3] = {1, 2, 3};
    points all = {0};
    for (int i = 0; i < POINTS; i++) {
        const double cloud = 2 * M_PI * (int)(CLUSTERS * erand48(seed)) / CLUSTERS;
        const double distance = sqrt(-2 * log(1 - erand48(seed)));
        const double direction = 2 * M_PI * erand48(seed);
        const double x = 3 * cos(cloud) + distance * cos(direction);
        const double y = 3 * sin(cloud) + distance * sin(direction);
        msv_vec_push(&all, {round(x * 65536) / 65536, round(y * 65536) / 65536});
    }
    return all;
}

static double squared_distance(point a, point b) {
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

static int nearest(const point centres[CLUSTERS], point p) {
    int best = 0;
    for (int k = 1; k < CLUSTERS; k++)
        if (squared_distance(centres[k], p) < squared_distance(centres[best], p))
            best = k;
    return best;
}

/* Lloyd's iteration over the points of all ranks of `comm`, starting from the first points of rank 0. */
static clustering cluster(msv_comm *comm, const points *mine) {
    clustering result = {0};
    for (size_t k = 0; k < CLUSTERS && k < mine->len; k++)
        result.centres[k] = mine->data[k];
    msv_bcast(comm, msv_one(result.centres));

    for (bool moved = true; moved && result.rounds < MOST_ROUNDS; result.rounds++) {
        tally local[CLUSTERS] = {0};
        for (size_t i = 0; i < mine->len; i++) {
            tally *home = &local[nearest(result.centres, mine->data[i])];
            *home = (tally){home->x + mine->data[i].x, home->y + mine->data[i].y, home->members + 1};
        }
        msv_allreduce(comm, msv_as(double, msv_one(local)), msv_as(double, msv_one(result.tallies)), MSV_SUM);

        /* Every rank has the same bits, so all stop together. */
        moved = false;
        for (int k = 0; k < CLUSTERS; k++) {
            const tally all = result.tallies[k];
            const point mean =
                all.members > 0 ? (point){all.x / all.members, all.y / all.members} : result.centres[k];
            moved = moved || squared_distance(mean, result.centres[k]) > 0;
            result.centres[k] = mean;
        }
    }
    return result;
}

static bool same_answer(const clustering *a, const clustering *b) {
    for (int k = 0; k < CLUSTERS; k++)
        if (squared_distance(a->centres[k], b->centres[k]) != 0 ||
            a->tallies[k].members != b->tallies[k].members)
            return false;
    return a->rounds == b->rounds;
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    const bool is_root = msv_rank(world) == 0;

    points all = is_root ? make_points() : (points){0};
    points mine = {0};
    msv_scatterv(world, msv_of(all), msv_into(&mine));
    const clustering together = cluster(world, &mine);

    const uint64_t dealt = msv_sum(world, mine.len);
    msv_print(world, "k-means of %llu points on %d ranks took %d rounds\n", (unsigned long long)dealt,
              msv_size(world), together.rounds);
    for (int k = 0; k < CLUSTERS; k++)
        msv_print(world, "  centre (%6.3f, %6.3f) has %.0f points\n", together.centres[k].x,
                  together.centres[k].y, together.tallies[k].members);

    bool right = true;
    msv_comm *alone = msv_split(world, is_root ? 0 : MSV_NOBODY);
    if (alone) {
        const clustering by_one = cluster(alone, &all);
        right = same_answer(&together, &by_one);
        puts(right ? "One rank alone gets the same answer." : "WRONG: one rank alone gets another answer.");
    }

    msv_comm_free(alone);
    msv_vec_free(&all);
    msv_vec_free(&mine);
    msv_finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
