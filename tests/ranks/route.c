/* Routes of an array into itself, in which the elements that stay are not packed. */
#include "support/exchanges.h"

#include <sys/mman.h>

typedef struct item {
    int id;
    short home;
    char rest[6];
} item;

typedef msv_vec(item) items;

/* From almost none to all of them leave, some for nowhere, and some ranks start with nothing. */
static void add_items(items *all, uint64_t seed, int rank, int ranks) {
    const uint64_t key = test_hash(seed * 64 + (uint64_t)rank);
    const size_t count = key % 8 == 0 ? 0 : key / 8 % (seed % 4 ? 40 : 3000);
    const uint64_t rarity = (uint64_t)1 << (key >> 40) % 8;
    for (size_t i = 0; i < count; i++) {
        const uint64_t draw = test_hash(key + i);
        item next = {.id = rank * 10000 + (int)i,
                     .home = (short)(draw % rarity ? rank : (int)((draw >> 32) % (uint64_t)(ranks + 1)))};
        test_fill(next.rest, sizeof next.rest, draw);
        msv_vec_push(all, next);
    }
}

static void route_drawn_items(msv_comm *comm, uint64_t seed) {
    const int me = msv_rank(comm), ranks = msv_size(comm);
    items mine = {0}, expected = {0}, theirs = {0};
    msv_vec(int) homes = {0}, sources = {0}, counts = {0};
    add_items(&mine, seed, me, ranks);
    for (size_t i = 0; i < mine.len; i++)
        msv_vec_push(&homes, mine.data[i].home == ranks ? MSV_NOBODY : mine.data[i].home);
    int from[64] = {0};
    for (int rank = 0; rank < ranks; rank++, theirs.len = 0) {
        add_items(&theirs, seed, rank, ranks);
        for (size_t i = 0; i < theirs.len; i++)
            if (theirs.data[i].home == me) {
                msv_vec_push(&expected, theirs.data[i]);
                from[rank]++;
            }
    }
    const bool is_span = (seed + (uint64_t)me) % 3 == 0;
    if (is_span)
        msv_vec_reserve(&mine, expected.len);
    const msv_status status = msv_route(comm, msv_of(mine), msv_of(homes),
                                        is_span ? msv_span(mine.data, expected.len) : msv_into(&mine),
                                        .sources = msv_into(&sources), .counts = msv_into(&counts));
    assert_int_equal(status.count, expected.len);
    assert_true(is_span || mine.len == expected.len);
    if (expected.len)
        assert_memory_equal(mine.data, expected.data, expected.len * sizeof(item));
    size_t senders = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (from[rank])
            assert_true(senders < sources.len && sources.data[senders] == rank &&
                        counts.data[senders++] == from[rank]);
    assert_int_equal(senders, sources.len);
    msv_vec_free(&mine);
    msv_vec_free(&expected);
    msv_vec_free(&theirs);
    msv_vec_free(&homes);
    msv_vec_free(&sources);
    msv_vec_free(&counts);
}

EXCHANGE_TEST(keeps_the_order_of_rank_and_place) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        msv_on_error(comm, seed / 4 % 2 ? MSV_ERRORS_RETURN : MSV_ERRORS_ABORT);
        route_drawn_items(comm, seed);
    }
}

/* Each is a rank, so the array is its own list of destinations. */
EXCHANGE_TEST(the_destinations_may_be_the_elements) {
    enum { EACH = 50 };
    msv_vec(int) ranks = {0};
    for (int i = 0; i < EACH * msv_size(comm); i++)
        msv_vec_push(&ranks, i % msv_size(comm));
    msv_route(comm, msv_of(ranks), msv_of(ranks), msv_into(&ranks));
    assert_int_equal(ranks.len, EACH * msv_size(comm));
    for (size_t i = 0; i < ranks.len; i++)
        assert_int_equal(ranks.data[i], msv_rank(comm));
    msv_vec_free(&ranks);
}

EXCHANGE_TEST(the_destinations_may_be_a_field_of_any_width) {
    const int me = msv_rank(comm), ranks = msv_size(comm);
    item mine[] = {{.id = me, .home = (short)((me + 1) % ranks)}, {.id = -1, .home = (short)me}};
    msv_layout *homes = msv_layout_fields(item, 2, home);
    msv_layout *ids = msv_layout_fields(item, 2, id);
    msv_route(comm, msv_span(mine, 2), msv_view(mine, ids), msv_span(mine, 2));
    assert_error(comm, MSV_ERR_ARGUMENT, "entry 1 of the destinations is rank -1");
    msv_route(comm, msv_span(mine, 2), msv_view(mine, homes), msv_span(mine, 2));
    const bool comes_last = me == 0 && ranks > 1;
    assert_true(mine[comes_last].id == (me + ranks - 1) % ranks && mine[!comes_last].id == -1);
    msv_layout_free(homes);
    msv_layout_free(ids);
}

/* Every rank's last element goes to rank 0, so none that stays has a new place. */
EXCHANGE_TEST(what_keeps_its_place_is_not_touched) {
    enum { BYTES = 1 << 18, STAYING = BYTES / sizeof(long) };
    const int me = msv_rank(comm), ranks = msv_size(comm);
    static int homes[STAYING + 1];
    for (size_t i = 0; i < STAYING; i++)
        homes[i] = me;
    long *values = mmap(NULL, 2 * (size_t)BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(values != MAP_FAILED && mprotect(values, BYTES, PROT_NONE) == 0);
    values[STAYING] = me;
    const size_t due = STAYING + (me ? 0 : (size_t)ranks);
    assert_int_equal(
        msv_route(comm, msv_span(values, STAYING + 1), msv_span(homes, STAYING + 1), msv_span(values, due))
            .count,
        due);
    for (size_t i = STAYING; i < due; i++)
        assert_int_equal(values[i], i - STAYING);
    assert_int_equal(munmap(values, 2 * (size_t)BYTES), 0);
}

/* Every eighth element goes to the last rank, whose vector has to grow. */
static bool route_to_the_last(msv_comm *comm) {
    enum { COUNT = 16384, APART = 8 };
    const int me = msv_rank(comm), last = msv_size(comm) - 1;
    static int homes[COUNT];
    msv_vec(int) mine = {.data = malloc(COUNT * sizeof(int)), .len = COUNT, .cap = COUNT};
    assert_non_null(mine.data);
    for (int i = 0; i < COUNT; i++) {
        mine.data[i] = i;
        homes[i] = i % APART ? me : last;
    }
    const bool succeeded = !msv_route(comm, msv_of(mine), msv_span(homes, COUNT), msv_into(&mine)).error;
    assert_int_equal(mine.len, COUNT + (!succeeded ? 0 : me == last ? last : -1) * (COUNT / APART));
    if (!succeeded || me == last)
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(mine.data[mine.len - COUNT + i], i);
    msv_vec_free(&mine);
    return succeeded;
}

EXCHANGE_TEST(nothing_moves_if_any_allocation_fails) {
    if (msv_size(comm) <= 3 && !comm->spans)
        refuse_each_allocation(comm, route_to_the_last);
}

RANK_TESTS(route, cmocka_unit_test(keeps_the_order_of_rank_and_place),
           cmocka_unit_test(the_destinations_may_be_the_elements),
           cmocka_unit_test(the_destinations_may_be_a_field_of_any_width),
           cmocka_unit_test(what_keeps_its_place_is_not_touched),
           cmocka_unit_test(nothing_moves_if_any_allocation_fails));
