/* msv_plan_halo_of on domains that are no box: some places of a grid of tiles have a rank, and others none.
 */
#include "pattern/array/axes.h"
#include "support/darrays.h"
#include "support/exchanges.h"

enum { DIMS = 3, AROUND = 27, MAX_ACROSS = 5, MAX_PLACES = MAX_ACROSS * MAX_ACROSS * MAX_ACROSS };

/* The model walks the unwrapped domain, this many tiles to each side. */
enum { REACH = 16, WINDOW = 2 * REACH + 1 };

typedef struct domain {
    int across[DIMS];
    bool periodic[DIMS];
    int cuts[DIMS][MAX_ACROSS + 1];
    int low[DIMS], high[DIMS];
    int tiles;
    int holder[MAX_PLACES]; /* 1 more than the rank at each place */
    int mine[DIMS];
    uint64_t naming; /* picks the diagonals that are named; 0 for none */
} domain;

static const int threes[DIMS] = {3, 3, 3};

static int wrapped(int value, int extent) {
    assert_true(extent > 0);
    return (value % extent + extent) % extent;
}

/* -1 beyond an edge. */
static int number_of(const domain *d, const int *place) {
    int number = 0;
    for (int axis = 0; axis < DIMS; axis++) {
        if (!d->periodic[axis] && (place[axis] < 0 || place[axis] >= d->across[axis]))
            return -1;
        number = number * d->across[axis] + wrapped(place[axis], d->across[axis]);
    }
    return number;
}

static int rank_at(const domain *d, const int *place) {
    const int number = number_of(d, place);
    return number < 0 || !d->holder[number] ? MSV_NOBODY : d->holder[number] - 1;
}

static void add_tile(domain *d, const int *place) {
    const int number = number_of(d, place);
    if (number < 0 || d->holder[number] || d->tiles == msv_size(test_world()))
        return;
    if (d->tiles == msv_rank(test_world()))
        msv_place_of(number, d->across, DIMS, d->mine);
    d->holder[number] = ++d->tiles;
}

/* Gives along how many axes it moves. */
static int take_step(const int *from, int direction, int *to) {
    int axes = 0;
    msv_place_of(direction, threes, DIMS, to);
    for (int axis = 0; axis < DIMS; axis++) {
        axes += to[axis] != 1;
        to[axis] += from[axis] - 1;
    }
    return axes;
}

/* The rank that the tile at `from` is told of in that direction. */
static int linked_rank(const domain *d, const int *from, int direction) {
    int to[DIMS];
    const int axes = take_step(from, direction, to);
    const int peer = axes ? rank_at(d, to) : MSV_NOBODY;
    const uint64_t pair = (uint64_t)rank_at(d, from) + (uint64_t)peer;
    return axes == 1 || (d->naming && test_hash(d->naming + pair) % 2) ? peer : MSV_NOBODY;
}

static void find_reachable(const domain *d, bool reachable[AROUND]) {
    static const int window[DIMS] = {WINDOW, WINDOW, WINDOW};
    static bool seen[WINDOW * WINDOW * WINDOW];
    static int queue[WINDOW * WINDOW * WINDOW];
    static const int middle[DIMS] = {REACH, REACH, REACH};
    memset(seen, 0, sizeof seen);
    queue[0] = msv_place_number(middle, window, DIMS);
    seen[queue[0]] = true;
    int links[MAX_PLACES][AROUND];
    for (int number = 0; number < d->across[0] * d->across[1] * d->across[2]; number++) {
        int place[DIMS];
        msv_place_of(number, d->across, DIMS, place);
        for (int direction = 0; d->holder[number] && direction < AROUND; direction++)
            links[number][direction] = linked_rank(d, place, direction);
    }
    for (size_t next = 0, end = 1; next < end; next++) {
        int from[DIMS], place[DIMS], to[DIMS];
        msv_place_of(queue[next], window, DIMS, from);
        bool is_inside = true;
        for (int axis = 0; axis < DIMS; axis++) {
            place[axis] = d->mine[axis] + from[axis] - REACH;
            is_inside &= from[axis] > 0 && from[axis] < WINDOW - 1;
        }
        const int *peers = links[number_of(d, place)];
        for (int direction = 0; is_inside && direction < AROUND; direction++) {
            if (peers[direction] == MSV_NOBODY)
                continue;
            take_step(from, direction, to);
            const int number = msv_place_number(to, window, DIMS);
            if (!seen[number])
                queue[end++] = number;
            seen[number] = true;
        }
    }
    for (int direction = 0; direction < AROUND; direction++) {
        int to[DIMS];
        take_step(middle, direction, to);
        reachable[direction] = seen[msv_place_number(to, window, DIMS)];
    }
}

static msv_plan *plan_for(const domain *d, msv_comm *comm, const int *count, bool has_tile) {
    static const int strides[DIMS] = {9, 3, 1};
    msv_halo_of_options options = {.corners = true};
    int below[DIMS], above[DIMS];
    for (int axis = 0; axis < DIMS; axis++) {
        below[axis] = has_tile ? linked_rank(d, d->mine, AROUND / 2 - strides[axis]) : MSV_NOBODY;
        above[axis] = has_tile ? linked_rank(d, d->mine, AROUND / 2 + strides[axis]) : MSV_NOBODY;
        options.low[axis] = (size_t)d->low[axis];
        options.high[axis] = (size_t)d->high[axis];
    }
    msv_diagonal diagonals[AROUND] = {{0}};
    options.diagonals = diagonals;
    for (int direction = 0; has_tile && d->naming && direction < AROUND; direction++) {
        msv_diagonal *next = &diagonals[options.diagonal_count];
        next->peer = linked_rank(d, d->mine, direction);
        options.diagonal_count += take_step((const int[DIMS]){0}, direction, next->steps) > 1;
    }
    return msv_plan_halo_of_at(comm, msv_type_of(int), msv_span(count, DIMS), msv_span(below, DIMS),
                               msv_span(above, DIMS), &options, MSV_HERE);
}

/* Each element holds its number in the whole domain. */
static bool check_domain(const domain *d, msv_comm *comm) {
    const bool has_tile = msv_rank(comm) < d->tiles;
    bool reachable[AROUND] = {false};
    if (has_tile)
        find_reachable(d, reachable);
    int count[DIMS], extent[DIMS];
    for (int axis = 0; axis < DIMS; axis++) {
        count[axis] = d->cuts[axis][d->mine[axis] + 1] - d->cuts[axis][d->mine[axis]];
        extent[axis] = d->low[axis] + count[axis] + d->high[axis];
    }
    static int tile[11 * 11 * 11], expected[11 * 11 * 11];
    const int cells = extent[0] * extent[1] * extent[2];
    for (int i = 0; i < cells; i++) {
        int local[DIMS], direction = 0, number = 0;
        msv_place_of(i, extent, DIMS, local);
        for (int axis = 0; axis < DIMS; axis++) {
            const int index = local[axis] - d->low[axis], whole = d->cuts[axis][d->across[axis]];
            direction = 3 * direction + (index >= 0) + (index >= count[axis]);
            number = number * whole + wrapped(d->cuts[axis][d->mine[axis]] + index, whole);
        }
        expected[i] = reachable[direction] ? number : -1;
        tile[i] = direction == AROUND / 2 ? expected[i] : -1;
    }
    msv_plan *halo = plan_for(d, comm, count, has_tile);
    if (!halo)
        return false;
    const bool has_run = !msv_plan_run(halo, msv_span(tile, cells)).error;
    if (has_run)
        assert_memory_equal(tile, expected, (size_t)cells * sizeof *tile);
    msv_plan_free(halo);
    return has_run;
}

static domain cube_with_a_chain(int first, int second) {
    domain d = {
        .across = {2, 2, 2}, .cuts = {{0, 1, 3}, {0, 2, 3}, {0, 2, 4}}, .low = {1, 1, 1}, .high = {1, 1, 1}};
    const int order[DIMS] = {first, second, DIMS - first - second};
    int place[DIMS] = {0};
    add_tile(&d, place);
    for (int i = 0; i < DIMS; i++) {
        place[order[i]] = 1;
        add_tile(&d, place);
    }
    return d;
}

static void a_chain_of_faces_leads_to_the_far_corner_in_any_order(void **state) {
    (void)state;
    for (int first = 0; first < DIMS; first++) {
        for (int later = 1; later < DIMS; later++) {
            const domain d = cube_with_a_chain(first, (first + later) % DIMS);
            assert_true(check_domain(&d, test_world()));
        }
    }
}

/* The tiles lie along a random walk, which now and then skips a place. Ghosts are up to a tile wide. */
static domain random_domain(void) {
    domain d = {.naming = test_below(3) ? 0 : test_random()};
    const bool is_flat = test_below(3) == 0;
    for (int axis = 0; axis < DIMS; axis++) {
        d.across[axis] = is_flat && axis == 0 ? 1 : (int)test_between(2, MAX_ACROSS) - (test_below(4) == 0);
        d.periodic[axis] = test_below(3) == 0;
        d.low[axis] = (int)test_below(4);
        d.high[axis] = (int)test_below(4);
        const size_t widest = msv_max_size(msv_max_size((size_t)d.low[axis], (size_t)d.high[axis]), 1);
        for (int part = 0; part < d.across[axis]; part++)
            d.cuts[axis][part + 1] = d.cuts[axis][part] + (int)(widest + test_below(3));
    }
    int place[DIMS] = {0};
    for (int step = 0; step < 20 * msv_size(test_world()); step++) {
        if (step == 0 || test_below(6))
            add_tile(&d, place);
        const size_t axis = test_below(DIMS);
        const int move = test_below(2) ? 1 : -1;
        place[axis] += move;
        if (number_of(&d, place) < 0)
            place[axis] -= move;
    }
    return d;
}

static void random_domains_match_the_model(void **state) {
    (void)state;
    for (int round = 0; round < 24; round++) {
        const domain d = random_domain();
        assert_true(check_domain(&d, test_world()));
    }
}

static bool attempt_a_chain(msv_comm *comm) {
    const domain d = cube_with_a_chain(1, 0);
    return check_domain(&d, comm);
}

EXCHANGE_TEST(a_lack_of_memory_is_survived) {
    if (collectives_are_checked())
        refuse_each_allocation(comm, attempt_a_chain);
}

static msv_plan *plan_with(msv_comm *comm, msv_diagonal diagonal, int length, bool corners) {
    const int none[DIMS] = {MSV_NOBODY, MSV_NOBODY, MSV_NOBODY};
    return msv_plan_halo_of(comm, int, msv_ints(2, 2, length), msv_span(none, DIMS), msv_span(none, DIMS),
                            .ghosts = 1, .corners = corners, .diagonals = &diagonal, .diagonal_count = 1);
}

static void wrong_diagonals_are_named(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    msv_on_error(world, MSV_ERRORS_RETURN);
    assert_null(plan_with(world, (msv_diagonal){me, {1, 1}}, 2, false));
    assert_failed_with(world, MSV_ERR_ARGUMENT, ".corners is not set");
    assert_null(plan_with(world, (msv_diagonal){me, {1}}, 2, true));
    assert_failed_with(world, MSV_ERR_ARGUMENT, "diagonal 0 has the steps (1, 0, 0)");
    assert_null(plan_with(world, (msv_diagonal){me, {1, 2}}, 2, true));
    assert_failed_with(world, MSV_ERR_ARGUMENT, "(1, 2, 0)");
    assert_null(plan_with(world, (msv_diagonal){-1, {1, 1}}, 2, true));
    assert_failed_with(world, MSV_ERR_ARGUMENT, "out of range");
    assert_null(plan_with(world, (msv_diagonal){me, {1, -1}}, 2, true));
    assert_failed_with(world, MSV_ERR_MISMATCH, "at the diagonal (1, -1, 0), but rank");
    if (msv_size(world) > 1) {
        const msv_diagonal other = {me < 2 ? 1 - me : MSV_NOBODY, {me ? -1 : 1, me ? -1 : 1}};
        assert_null(plan_with(world, other, 2 + me, true));
        assert_failed_with(world, me < 2 ? MSV_ERR_MISMATCH : MSV_ERR_PEER, "their edges differ");
    }
}

RANK_TESTS(halo_holes, cmocka_unit_test(a_chain_of_faces_leads_to_the_far_corner_in_any_order),
           cmocka_unit_test(random_domains_match_the_model), cmocka_unit_test(a_lack_of_memory_is_survived),
           cmocka_unit_test(wrong_diagonals_are_named));
