/* The four exchanges, against what each rank can work out from a seed. */
#include "support/exchanges.h"

#include <string.h>
#include <time.h>

enum { MAX_RANKS = 64, MAX_SLOTS = 2 * MAX_RANKS, LARGE = 9000 };

typedef msv_vec(int) ints;

/* How many values go from one rank to another in a slot: often none, and now and then many. */
static size_t count_of(uint64_t seed, int from, int to, int slot) {
    const uint64_t draw = test_hash(seed << 32 ^ (uint64_t)(from * 4096 + to * 16 + slot));
    return draw % 3 == 0 ? 0 : draw / 3 % (seed % 5 == 0 ? LARGE : 12);
}

static void add_values(ints *values, uint64_t seed, int from, int to, int slot) {
    const size_t count = count_of(seed, from, to, slot);
    for (size_t i = 0; i < count; i++)
        msv_vec_push(values, from * 10000000 + to * 100000 + slot * 10000 + (int)i);
}

static void assert_same(const ints *got, ints *expected) {
    assert_int_equal(got->len, expected->len);
    if (got->len)
        assert_memory_equal(got->data, expected->data, got->len * sizeof(int));
    msv_vec_free(expected);
}

static void free_all(ints *vectors, int count) {
    for (int i = 0; i < count; i++)
        msv_vec_free(&vectors[i]);
}

EXCHANGE_TEST(gives_each_rank_its_buffer) {
    const int me = msv_rank(comm), ranks = msv_size(comm);
    for (uint64_t seed = 0; seed < 6; seed++) {
        ints out[MAX_RANKS] = {0}, in[MAX_RANKS] = {0};
        msv_buffer send[MAX_RANKS], recv[MAX_RANKS];
        size_t total = 0;
        for (int rank = 0; rank < ranks; rank++) {
            const size_t count = count_of(seed, rank, me, 0);
            add_values(&out[rank], seed, me, rank, 0);
            while (in[rank].len < count)
                msv_vec_push(&in[rank], -1);
            send[rank] = out[rank].len ? msv_of(out[rank]) : MSV_NONE;
            recv[rank] = (rank + (int)seed) % 2 ? msv_of(in[rank]) : msv_into(&in[rank]);
            total += count;
        }
        assert_int_equal(msv_exchange(comm, send, recv).count, total);
        for (int rank = 0; rank < ranks; rank++) {
            ints expected = {0};
            add_values(&expected, seed, rank, me, 0);
            assert_same(&in[rank], &expected);
        }
        free_all(out, ranks);
        free_all(in, ranks);
    }
}

EXCHANGE_TEST(exchanges_in_place_and_through_views) {
    enum { ROWS = 2000 };
    const int me = msv_rank(comm), ranks = msv_size(comm);
    static int matrix[ROWS][MAX_RANKS];
    msv_layout *column = msv_layout_strided(int, ROWS, 1, MAX_RANKS);
    msv_buffer columns[MAX_RANKS];
    for (int rank = 0; rank < ranks; rank++) {
        columns[rank] = msv_view(&matrix[0][rank], column);
        for (int i = 0; i < ROWS; i++)
            matrix[i][rank] = (i * MAX_RANKS + me) * MAX_RANKS + rank;
    }
    msv_exchange(comm, columns, columns);
    for (int rank = 0; rank < ranks; rank++)
        for (int i = 0; i < ROWS; i++)
            assert_int_equal(matrix[i][rank], (i * MAX_RANKS + rank) * MAX_RANKS + me);
    msv_layout_free(column);
}

EXCHANGE_TEST(known_sizes_must_agree) {
    const int me = msv_rank(comm), last = msv_size(comm) - 1;
    static const size_t sizes[][2] = {{0, 3}, {3, 0}, {2, 3}, {LARGE, 2}};
    static int out[LARGE], in[LARGE];
    for (size_t i = 0; i < MSV_LENGTH(sizes); i++) {
        msv_buffer send[MAX_RANKS], recv[MAX_RANKS];
        for (int rank = 0; rank <= last; rank++) {
            send[rank] = msv_span(out, me == 0 && rank == last ? sizes[i][0] : 0);
            recv[rank] = msv_span(in, me == last && rank == 0 ? sizes[i][1] : 0);
        }
        assert_int_equal(msv_exchange(comm, send, recv).error, me == last ? MSV_ERR_COUNT : MSV_OK);
        if (me == last)
            assert_error(comm, MSV_ERR_COUNT, "rank 0 sends");
    }
    static float reals[1000];
    static int whole[1000];
    for (size_t count = 1; count <= MSV_LENGTH(reals); count *= 1000) {
        msv_buffer send[MAX_RANKS] = {0}, recv[MAX_RANKS] = {0};
        send[last] = msv_span(reals, me == 0 ? count : 0);
        recv[0] = msv_span(whole, me == last ? count : 0);
        reals[0] = 1;
        assert_int_equal(msv_exchange(comm, send, recv).error, me == last ? MSV_ERR_TYPE : MSV_OK);
        if (me == last)
            assert_error(comm, MSV_ERR_TYPE, "float");
        assert_int_equal(whole[0], 0);
    }
    const msv_buffer nothing[MAX_RANKS] = {0};
    msv_exchange(comm, me == last ? NULL : nothing, nothing);
    assert_blamed(comm, last, MSV_ERR_ARGUMENT, "NULL");
    if (last == 0)
        return;
    const msv_buffer overlapping[MAX_RANKS] = {msv_span(in, 2), msv_span(in + 1, 2)};
    msv_exchange(comm, nothing, me == 0 ? overlapping : nothing);
    assert_blamed(comm, 0, MSV_ERR_OVERLAP, "destinations 0 and 1");
}

/* On a ring of 1 or 2, both neighbours are one rank. */
EXCHANGE_TEST(keeps_a_ring_s_two_sides_apart) {
    const int me = msv_rank(comm), ranks = msv_size(comm);
    const long left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
    const long to[] = {left, MSV_NOBODY, right}, from[] = {right, MSV_NOBODY, left};
    for (uint64_t seed = 0; seed < 12; seed++) {
        ints data[3] = {0};
        msv_buffer send[3], recv[3];
        for (int slot = 0; slot < 3; slot++) {
            add_values(&data[slot], seed, me, slot == 1 ? 0 : (int)to[slot], slot);
            send[slot] = msv_of(data[slot]);
            recv[slot] = msv_into(&data[slot]);
        }
        short counts[3] = {-1, -1, -1};
        msv_exchange_neighbours(comm, msv_span(to, 3), send, recv, .from = msv_span(from, 3),
                                .counts = msv_span(counts, 3));
        for (int slot = 0; slot < 3; slot++) {
            ints expected = {0};
            if (slot != 1)
                add_values(&expected, seed, (int)from[slot], me, slot);
            assert_int_equal(counts[slot], expected.len);
            assert_same(&data[slot], &expected);
        }
        free_all(data, 3);
    }
}

EXCHANGE_TEST(neighbours_need_no_other_rank) {
    const int me = msv_rank(comm), last = msv_size(comm) - 1;
    if (me != 0 && me != last)
        return;
    const int twice[] = {last - me, last - me};
    int got[2][3] = {{0}};
    const msv_buffer send[] = {msv_value(me), msv_value(me + 100)};
    const msv_buffer recv[] = {msv_span(got[0], 3), msv_span(got[1], 3)};
    assert_int_equal(msv_exchange_neighbours(comm, msv_span(twice, 2), send, recv).count, 2);
    assert_true(got[0][0] == last - me && got[1][0] == last - me + 100);

    /* A failure is told from an empty message, and the next call is in step. */
    static const int much[LARGE];
    const int spoilt[] = {last - me, last - me, -1};
    const msv_buffer empty[3] = {0}, mixed[3] = {msv_span(much, LARGE), MSV_NONE};
    msv_exchange_neighbours(comm, msv_span(spoilt, me == 0 ? 3 : 2), mixed, recv);
    assert_blamed(comm, 0, MSV_ERR_ARGUMENT, "entry 2 of the neighbours is rank -1");
    assert_int_equal(msv_exchange_neighbours(comm, msv_span(twice, 2), empty, recv).error, MSV_OK);
    msv_exchange_neighbours(comm, msv_span(twice, 2), mixed, recv);
    assert_error(comm, MSV_ERR_TRUNCATE, "9000 x");
}

static void check_senders(msv_comm *comm, uint64_t seed, ints *got, ints *sources, ints *counts) {
    ints values = {0}, senders = {0}, amounts = {0};
    for (int rank = 0; rank < msv_size(comm); rank++) {
        const size_t before = values.len;
        add_values(&values, seed, rank, msv_rank(comm), 0);
        add_values(&values, seed, rank, msv_rank(comm), 1);
        if (values.len > before) {
            msv_vec_push(&senders, rank);
            msv_vec_push(&amounts, (int)(values.len - before));
        }
    }
    assert_same(got, &values);
    assert_same(sources, &senders);
    assert_same(counts, &amounts);
}

static bool exchange_sparsely(msv_comm *comm, uint64_t seed) {
    const int me = msv_rank(comm), ranks = msv_size(comm);
    static int values[MAX_SLOTS][LARGE];
    uint8_t to[MAX_SLOTS];
    msv_buffer send[MAX_SLOTS];
    for (int i = 0; i < 2 * ranks; i++) {
        to[i] = (uint8_t)((me + 2 * ranks - i) % ranks);
        ints part = {.data = values[i], .cap = LARGE};
        add_values(&part, seed, me, to[i], i / ranks);
        send[i] = msv_of(part);
    }
    ints got[3] = {0};
    size_t senders = 0;
    const msv_status status =
        msv_exchange_sparse(comm, msv_span(to, 2 * ranks), send, msv_into(&got[0]),
                            .sources = msv_into(&got[1]), .counts = msv_into(&got[2]), .senders = &senders);
    ledger_close(); /* the check allocates too */
    assert_int_equal(status.count, got[0].len);
    if (!status.error) {
        assert_int_equal(senders, got[1].len);
        check_senders(comm, seed, &got[0], &got[1], &got[2]);
    }
    free_all(got, 3);
    return !status.error;
}

EXCHANGE_TEST(learns_who_sent_what) {
    for (uint64_t seed = 0; seed < 12; seed++) {
        msv_on_error(comm, seed % 2 ? MSV_ERRORS_RETURN : MSV_ERRORS_ABORT);
        assert_true(exchange_sparsely(comm, seed));
    }
    double room[1];
    assert_int_equal(msv_exchange_sparse(comm, MSV_NONE, NULL, msv_span(room, 1)).count, 0);

    /* As among hundreds of ranks, whose lists the handshake cannot carry. */
    const size_t carried = comm->carried_from_all;
    comm->carried_from_all = msv_min_size(carried, 16);
    assert_true(exchange_sparsely(comm, 1));
    comm->carried_from_all = carried;
}

/* The rank that is delayed changes, and so does the partner. */
EXCHANGE_TEST(no_round_takes_another_s_message) {
    const int me = msv_rank(comm), ranks = msv_size(comm);
    const int rounds = ranks == 4 && (!comm->spans || comm->settings.dense_ranks == 0) ? 10000 : 100;
    msv_on_error(comm, MSV_ERRORS_ABORT);
    for (int round = 0; round < rounds; round++) {
        if (round % 97 == 0 && me == round % ranks)
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        const int to = (me + round) % ranks;
        const msv_buffer send = msv_value(round * ranks + me);
        int got[2] = {-1, -1};
        assert_int_equal(msv_exchange_sparse(comm, msv_one(to), &send, msv_span(got, 2)).count, 1);
        assert_int_equal(got[0], round * ranks + (me + ranks - round % ranks) % ranks);
    }
}

typedef struct particle {
    int source, index, home;
} particle;

static size_t particles_on(uint64_t seed, int rank) {
    return test_hash(seed + (uint64_t)rank) % (seed % 3 ? 3 : 3000);
}

static particle particle_of(uint64_t seed, int rank, size_t index, int ranks) {
    const int home = (int)(test_hash(seed ^ (index << 8) ^ (uint64_t)rank) % ((uint64_t)ranks + 1));
    return (particle){rank, (int)index, home == ranks ? MSV_NOBODY : home};
}

EXCHANGE_TEST(routes_a_vector_into_itself) {
    const int me = msv_rank(comm), ranks = msv_size(comm);
    for (uint64_t seed = 0; seed < 9; seed++) {
        msv_vec(particle) mine = {0};
        for (size_t i = 0; i < particles_on(seed, me); i++)
            msv_vec_push(&mine, particle_of(seed, me, i, ranks));
        msv_layout *homes = msv_layout_fields(particle, mine.len, home);
        const msv_status status = msv_route(comm, msv_of(mine), msv_view(mine.data, homes), msv_into(&mine));
        size_t seen = 0;
        for (int rank = 0; rank < ranks; rank++) {
            for (size_t i = 0; i < particles_on(seed, rank); i++) {
                const particle expected = particle_of(seed, rank, i, ranks);
                if (expected.home == me)
                    assert_true(seen < mine.len &&
                                memcmp(&mine.data[seen++], &expected, sizeof expected) == 0);
            }
        }
        assert_true(mine.len == seen && status.count == seen);
        msv_layout_free(homes);
        msv_vec_free(&mine);
    }
}

EXCHANGE_TEST(views_and_vectors_serve_on_both_sides) {
    enum { COUNT = 1000 };
    const int me = msv_rank(comm), ranks = msv_size(comm), from = (me + ranks - 1) % ranks;
    static int pairs[COUNT][2], to[COUNT];
    for (size_t count = 2; count <= COUNT; count += COUNT - 2) {
        msv_layout *column = msv_layout_strided(int, count, 1, 2);
        for (int i = 0; i < COUNT; i++) {
            pairs[i][0] = i * ranks + me;
            to[i] = (me + 1) % ranks;
        }
        const msv_buffer first = msv_view(&pairs[0][0], column);
        msv_exchange_sparse(comm, msv_span(to, 1), &first, msv_view(&pairs[0][1], column));
        ints got = {0};
        msv_vec_push(&got, -1);
        msv_route(comm, first, msv_span(to, count), msv_append(&got));
        assert_true(got.len == count + 1 && got.data[0] == -1);
        const msv_buffer back = msv_of(got);
        msv_exchange_sparse(comm, msv_one(from), &back, msv_into(&got));
        for (int i = 0; i < (int)count; i++)
            assert_true(pairs[i][1] == i * ranks + from && got.data[i + 1] == i * ranks + me);
        msv_vec_free(&got);
        msv_layout_free(column);
    }
}

EXCHANGE_TEST(a_route_that_fails_loses_nothing) {
    const int me = msv_rank(comm), ranks = msv_size(comm);
    double items[2] = {me, me + 0.5};
    int to[2] = {0, me == 0 ? ranks : 0};
    msv_route(comm, msv_span(items, 2), msv_span(to, 2), msv_span(items, 2));
    assert_blamed(comm, 0, MSV_ERR_ARGUMENT, "entry 1 of the destinations");
    to[1] = 0;
    msv_route(comm, msv_span(items, 2), msv_span(to, me == 0 ? 1 : 2), msv_span(items, 2));
    assert_blamed(comm, 0, MSV_ERR_COUNT, "1 destinations for 2 x double");
    msv_route(comm, msv_span(items, 2), me == 0 ? msv_span(items, 2) : msv_span(to, 2), msv_span(items, 2));
    assert_blamed(comm, 0, MSV_ERR_TYPE, "double");
    msv_route(comm, msv_span(items, 2), msv_span(to, 2), me == 0 ? msv_span(to, 2) : msv_span(items, 2));
    assert_blamed(comm, 0, MSV_ERR_TYPE, "double");
    /* Rank 0 has no room, while the others would overwrite what they sent. */
    to[1] = (me + 1) % ranks;
    msv_route(comm, msv_span(items, 2), msv_span(to, 2), msv_span(items, 1));
    assert_blamed(comm, 0, MSV_ERR_TRUNCATE, "too small");
    msv_route(comm, msv_span(items, 1), msv_span(to + 1, 1), msv_span(items, 2),
              .sources = msv_span(to, me > 0));
    assert_blamed(comm, 0, MSV_ERR_TRUNCATE, ".sources");
    assert_true(items[0] == me && items[1] == me + 0.5);
}

EXCHANGE_TEST(ranks_must_make_the_same_call) {
    if (msv_size(comm) == 1 || !collectives_are_checked())
        return;
    double real = 0;
    long whole = 0;
    const int to = (msv_rank(comm) + 1) % msv_size(comm);
    if (msv_rank(comm) == 0)
        msv_barrier(comm);
    else
        msv_route(comm, msv_one(real), msv_one(to), msv_one(real));
    assert_error(comm, MSV_ERR_MISMATCH, "msv_route");
    const msv_buffer item = msv_rank(comm) == 0 ? msv_one(whole) : msv_one(real);
    msv_route(comm, item, msv_one(to), item);
    assert_error(comm, MSV_ERR_MISMATCH, "msv_route(double)");
}

static bool exchange_much(msv_comm *comm) {
    return exchange_sparsely(comm, 5);
}

EXCHANGE_TEST(sparse_exchanges_survive_any_allocation_failing) {
    if (msv_size(comm) <= 3)
        refuse_each_allocation(comm, exchange_much);
}

RANK_TESTS(exchange, cmocka_unit_test(gives_each_rank_its_buffer),
           cmocka_unit_test(exchanges_in_place_and_through_views), cmocka_unit_test(known_sizes_must_agree),
           cmocka_unit_test(keeps_a_ring_s_two_sides_apart), cmocka_unit_test(neighbours_need_no_other_rank),
           cmocka_unit_test(learns_who_sent_what), cmocka_unit_test(no_round_takes_another_s_message),
           cmocka_unit_test(routes_a_vector_into_itself),
           cmocka_unit_test(views_and_vectors_serve_on_both_sides),
           cmocka_unit_test(a_route_that_fails_loses_nothing),
           cmocka_unit_test(ranks_must_make_the_same_call),
           cmocka_unit_test(sparse_exchanges_survive_any_allocation_failing));
