#include "support/darrays.h"
#include "support/ranks.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct particle {
    int64_t id;
    double at[2];
} particle;
typedef msv_vec(particle) particles;

typedef struct fixture {
    char folder[32], path[64];
    msv_comm *world;
    int rank, size;
} fixture;

static fixture set_up(void) {
    msv_comm *world = test_world();
    fixture f = {.folder = "npz-XXXXXX", .world = world, .rank = msv_rank(world), .size = msv_size(world)};
    assert_true(f.rank > 0 || mkdtemp(f.folder));
    msv_bcast(world, msv_one(f.folder));
    (void)snprintf(f.path, sizeof f.path, "%s/a.npz", f.folder);
    return f;
}

/* Also asserts that no temporary file is left. */
static void tear_down(fixture *f) {
    msv_barrier(f->world);
    assert_true(f->rank > 0 || (unlink(f->path) == 0 && rmdir(f->folder) == 0));
}

/* They are numbered in rank order. */
static particles make_particles(msv_comm *comm, size_t count) {
    size_t first = 0;
    msv_exscan(comm, msv_one(count), msv_one(first), MSV_SUM);
    particles made = {0};
    for (size_t id = first; id < first + count; id++)
        msv_vec_push(&made, (particle){(int64_t)id, {(double)id / 3, -(double)id}});
    return made;
}

static void finish_particles(msv_comm *comm, particles *got, size_t count) {
    particles expected = make_particles(comm, count);
    assert_int_equal(got->len, count);
    assert_true(count == 0 || memcmp(got->data, expected.data, count * sizeof *got->data) == 0);
    msv_vec_free(&expected);
    msv_vec_free(got);
}

static size_t share_of(size_t total, msv_comm *comm) {
    return total / (size_t)msv_size(comm) + ((size_t)msv_rank(comm) < total % (size_t)msv_size(comm));
}

static void other_ranks_load_what_these_saved(void **state) {
    (void)state;
    static const size_t shapes[][3] = {{20011}, {2, 9001}, {23, 0, 5}};
    fixture f = set_up();
    for (int dims = 1; dims <= 3; dims++) {
        msv_grid *grid = test_random_grid(f.world, dims);
        msv_darray *array = test_random_darray(grid, shapes[dims - 1], dims);
        int64_t *tile = test_tile(array, true);
        const size_t count = test_hash(test_random() + (uint64_t)f.rank) % 9000;
        particles mine = make_particles(f.world, f.rank == 1 ? 0 : count);
        const size_t total = msv_sum(f.world, mine.len);
        const msv_status saved = msv_npz_save(
            f.world,
            msv_members(msv_npz_value("step", msv_value(dims)),
                        msv_npz_array("u", array, msv_span(tile, array->elements)),
                        msv_npz_parts("particles", msv_of(mine)), msv_npz_value("time", msv_value(0.1))),
            f.path);
        assert_int_equal(msv_sum(f.world, saved.count - mine.len - 2), dims == 1 ? shapes[0][0]
                                                                       : dims == 2
                                                                           ? shapes[1][0] * shapes[1][1]
                                                                           : 0);
        test_finish_tile(array, tile);
        msv_darray_free(array);
        msv_grid_free(grid);

        const bool is_low = (size_t)f.rank < test_below((size_t)f.size);
        msv_comm *some = msv_split(f.world, is_low);
        const uint64_t seed = test_random();
        grid = test_random_grid(some, dims);
        array = test_random_darray(grid, shapes[dims - 1], dims);
        test_seed(seed);
        tile = test_tile(array, false);
        int step = 0;
        double time = 0;
        const msv_npz_member members[] = {msv_npz_parts("particles", msv_into(&mine)),
                                          msv_npz_value("time", msv_one(time)),
                                          msv_npz_array("u", array, msv_span(tile, array->elements))};
        msv_npz_load(some, msv_members_of(members), f.path);
        msv_npz_load(some, msv_members(msv_npz_value("step", msv_one(step))), f.path);
        assert_true(step == dims && time == 0.1);
        finish_particles(some, &mine, share_of(total, some));
        test_finish_tile(array, tile);
        msv_darray_free(array);
        msv_grid_free(grid);
        msv_comm_free(some);
    }
    tear_down(&f);
}

static void parts_fill_spans_exactly_and_vectors_share_the_rest(void **state) {
    (void)state;
    fixture f = set_up();
    const size_t count = 3000 * (size_t)f.rank + 1;
    particles mine = make_particles(f.world, count);
    msv_npz_save(f.world, msv_members(msv_npz_parts("p", msv_into(&mine))), f.path);
    memset(mine.data, 0, count * sizeof *mine.data);
    const bool is_last = f.rank == f.size - 1;
    mine.len = is_last ? 0 : count;
    const msv_npz_member member = msv_npz_parts("p", is_last ? msv_into(&mine) : msv_of(mine));
    assert_int_equal(msv_npz_load(f.world, msv_member_list_make(&member, 1), f.path).count, count);

    msv_on_error(f.world, MSV_ERRORS_RETURN);
    msv_npz_load(f.world, msv_members(msv_npz_parts("p", msv_span(mine.data, count - is_last))), f.path);
    assert_failed_with(f.world, MSV_ERR_FILE, "but the parts add up to");

    /* Saved as plain numbers, they are still cut between particles. */
    const size_t total = msv_sum(f.world, count);
    const msv_npz_member flat[] = {msv_npz_parts("p", msv_as(int64_t, msv_into(&mine)))};
    assert_int_equal(msv_npz_save(f.world, msv_members_of(flat), f.path).count, 3 * count);
    assert_int_equal(msv_npz_load(f.world, msv_members_of(flat), f.path).error, MSV_OK);
    finish_particles(f.world, &mine, share_of(total, f.world));
    tear_down(&f);
}

static void every_kind_of_buffer_is_saved_and_loaded(void **state) {
    (void)state;
    enum { LONG = 50000 };
    fixture f = set_up();
    msv_vec(float) history = {0};
    for (int i = 0; i < LONG; i++)
        msv_vec_push(&history, (float)i);
    int pairs[4][2] = {{f.rank, 1}, {f.rank, 2}, {f.rank, 3}, {f.rank, 4}};
    msv_layout *column = msv_layout_strided(int, 4, 1, 2);
    msv_grid *grid = msv_grid_new(f.world, msv_ints(0));
    msv_darray *array = msv_darray_new(grid, int64_t, msv_ints(11));
    int64_t *tile = test_tile(array, true);
    msv_npz_save(f.world,
                 msv_members(msv_npz_value("history", msv_of(history)),
                             msv_npz_parts("pairs", msv_span(pairs, 4)),
                             msv_npz_parts("ranks", msv_view(&pairs[0][0], column)),
                             msv_npz_value("numbers", msv_view(&pairs[0][1], column)),
                             msv_npz_value("text", msv_bytes("abc", 4)), msv_npz_value("nothing", MSV_NONE),
                             msv_npz_array("u", array, msv_span(tile, array->elements))),
                 f.path);

    int swapped[4][2] = {{0}};
    msv_vec(int) flat = {0};
    msv_vec(int64_t) sized = {0}, whole = {0};
    char text[4] = "";
    history.len = 1;
    msv_npz_load(
        f.world,
        msv_members(msv_npz_value("history", msv_append(&history)), msv_npz_parts("pairs", msv_into(&flat)),
                    msv_npz_parts("ranks", msv_view(&swapped[0][1], column)),
                    msv_npz_value("numbers", msv_view(&swapped[0][0], column)),
                    msv_npz_value("text", msv_bytes(text, 4)), msv_npz_value("nothing", MSV_NONE),
                    msv_npz_array("u", array, msv_into(&sized)), msv_npz_value("u", msv_into(&whole))),
        f.path);
    assert_int_equal(history.len, 1 + LONG);
    for (int i = 0; i < LONG; i++)
        assert_true(history.data[1 + i] == (float)i);
    assert_int_equal(flat.len, 8);
    assert_memory_equal(flat.data, pairs, sizeof pairs);
    for (int i = 0; i < 4; i++)
        assert_true(swapped[i][0] == i + 1 && swapped[i][1] == f.rank);
    assert_string_equal(text, "abc");
    assert_true(sized.len == array->elements && whole.len == 11);
    for (size_t i = 0; i < sized.len; i++)
        assert_true(sized.data[i] == tile[i] && whole.data[array->start[0] + i] == tile[i]);

    msv_vec_free(&history);
    msv_vec_free(&flat);
    msv_vec_free(&sized);
    msv_vec_free(&whole);
    msv_layout_free(column);
    test_finish_tile(array, tile);
    msv_darray_free(array);
    msv_grid_free(grid);
    tear_down(&f);
}

static void members_are_listed_with_their_names_as_given(void **state) {
    (void)state;
    fixture f = set_up();
    char longest[MSV_NPZ_MAX_NAME + 1] = "";
    memset(longest, 'n', MSV_NPZ_MAX_NAME);
    const double rows[2][3] = {{0}};
    msv_vec(short) one = {0};
    msv_vec_push(&one, 1);
    const msv_npz_member members[] = {msv_npz_value("\xce\xb8 %s%n \"'\\\n", msv_value(1.5F)),
                                      msv_npz_parts("../fields/x.npy", msv_span(rows, 2)),
                                      msv_npz_value(longest, msv_into(&one))};
    msv_npz_save(f.world, msv_members_of(members), f.path);
    msv_vec(msv_npz_entry) entries = {0};
    assert_int_equal(msv_npz_list(f.world, msv_into(&entries), f.path).count, 3);
    const msv_npy_info expected[] = {{msv_type_of(float), 0, {0}, MSV_OK},
                                     {msv_type_of(double), 2, {2 * (size_t)f.size, 3}, MSV_OK},
                                     {msv_type_of(short), 1, {1}, MSV_OK}};
    for (size_t i = 0; i < 3; i++) {
        const msv_npy_info *info = &entries.data[i].info;
        assert_string_equal(entries.data[i].name, members[i].name);
        assert_true(info->type.kind == expected[i].type.kind && info->type.size == expected[i].type.size &&
                    info->dims == expected[i].dims && !info->error);
        assert_memory_equal(info->shape, expected[i].shape, sizeof info->shape);
    }

    msv_on_error(f.world, MSV_ERRORS_RETURN);
    msv_npz_load(f.world, msv_members(msv_npz_value("%s\033[2J", msv_into(&one))), f.path);
    assert_failed_with(f.world, MSV_ERR_FILE,
                       "member \"%s\\x1b[2J\": it is not in the file, which has \"../fields/x.npy\", \"nnn");
    msv_npz_list(f.world, msv_span(entries.data, 2), f.path);
    assert_failed_with(f.world, MSV_ERR_TRUNCATE, "too small");
    assert_int_equal(msv_npz_save(f.world, msv_member_list_make(NULL, 0), f.path).error, MSV_OK);
    assert_int_equal(msv_npz_list(f.world, msv_into(&entries), f.path).error, MSV_OK);
    assert_int_equal(entries.len, 0);
    msv_vec_free(&entries);
    msv_vec_free(&one);
    tear_down(&f);
}

static void flip(const fixture *f, off_t offset) {
    msv_barrier(f->world);
    if (f->rank == 0) {
        const int file = open(f->path, O_RDWR);
        char byte = 0;
        assert_int_equal(pread(file, &byte, 1, offset), 1);
        byte ^= 0x10;
        assert_true(pwrite(file, &byte, 1, offset) == 1 && close(file) == 0);
    }
    msv_barrier(f->world);
}

static void a_damaged_member_changes_nothing(void **state) {
    (void)state;
    fixture f = set_up();
    particles mine = make_particles(f.world, share_of(20000, f.world));
    int step = 7;
    const msv_npz_member members[] = {msv_npz_value("step", msv_one(step)),
                                      msv_npz_parts("p", msv_into(&mine))};
    msv_npz_save(f.world, msv_members_of(members), f.path);
    msv_on_error(f.world, MSV_ERRORS_RETURN);
    msv_vec_free(&mine);
    mine = make_particles(f.world, 2);
    for (off_t offset = 400; offset < 480400; offset += 119990) {
        step = 0;
        flip(&f, offset);
        msv_npz_load(f.world, msv_members_of(members), f.path);
        assert_failed_with(f.world, MSV_ERR_FILE, "member \"p\": it is damaged: its checksum is");
        assert_int_equal(step, 0);
        assert_int_equal(msv_npz_load(f.world, msv_members(members[0]), f.path).error, MSV_OK);
        assert_int_equal(step, 7);
        flip(&f, offset);
    }
    finish_particles(f.world, &mine, 2);
    tear_down(&f);
}

/* Some bytes, such as those of a date, are not needed. */
static void no_damaged_byte_gives_a_wrong_value(void **state) {
    (void)state;
    fixture f = set_up();
    msv_comm *first = msv_split(f.world, f.rank > 0);
    if (f.rank == 0) {
        fixture alone = f;
        alone.world = first;
        short pair[2] = {1, 2};
        const msv_npz_member member = msv_npz_value("x", msv_span(pair, 2));
        msv_npz_save(first, msv_members(member), f.path);
        msv_on_error(first, MSV_ERRORS_RETURN);
        struct stat facts;
        assert_int_equal(stat(f.path, &facts), 0);
        for (off_t offset = 0; offset < facts.st_size; offset++) {
            pair[0] = pair[1] = 0;
            flip(&alone, offset);
            const msv_code error = msv_npz_load(first, msv_members(member), f.path).error;
            assert_true(error ? error == MSV_ERR_FILE && !pair[0] && !pair[1] : pair[0] == 1 && pair[1] == 2);
            flip(&alone, offset);
        }
    }
    msv_comm_free(first);
    tear_down(&f);
}

/* A limit on file sizes stands in for a full disk: at once on the first rank, and midway on the second. */
static void a_failed_save_keeps_the_old_file(void **state) {
    (void)state;
    fixture f = set_up();
    particles mine = make_particles(f.world, 9000);
    int step = 1;
    const msv_npz_member members[] = {msv_npz_value("step", msv_one(step)),
                                      msv_npz_parts("p", msv_into(&mine))};
    msv_npz_save(f.world, msv_members_of(members), f.path);
    msv_on_error(f.world, MSV_ERRORS_RETURN);
    for (int full = 0; full < 2 && full < f.size; full++) {
        struct rlimit usual;
        assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
        void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
        if (f.rank == full)
            assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){30000, usual.rlim_max}), 0);
        step = 2;
        msv_npz_save(f.world, msv_members_of(members), f.path);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
        (void)signal(SIGXFSZ, handler);
        assert_failed_with(f.world, MSV_ERR_FILE,
                           full ? "writing failed: File too large (on rank 1)" : "no room");
        assert_int_equal(msv_npz_load(f.world, msv_members_of(members), f.path).error, MSV_OK);
        assert_int_equal(step, 1);
    }
    finish_particles(f.world, &mine, 9000);
    tear_down(&f);
}

static void what_does_not_fit_is_an_error_on_all_ranks(void **state) {
    (void)state;
    fixture f = set_up();
    msv_on_error(f.world, MSV_ERRORS_RETURN);
    msv_grid *grid = msv_grid_new(f.world, msv_ints(1));
    msv_darray *array = msv_darray_new(grid, int, msv_ints(12));
    int table[3][4] = {{0}};
    int narrow[4][3];
    double real = 0;
    msv_vec(particle) wide = {0};
    msv_npz_load(f.world, msv_members(msv_npz_value("x", msv_one(real))), f.path);
    assert_failed_with(f.world, MSV_ERR_FILE, "a.npz\": it does not open");
    msv_npz_save(f.world,
                 msv_members(msv_npz_value("x", msv_span(table, 3)), msv_npz_value("y", msv_value(1))),
                 f.path);
    const struct {
        msv_npz_member member;
        const char *cause;
    } cases[] = {
        {msv_npz_value("x", msv_one(real)), "(3, 4) of int32_t, but the buffer's elements are double"},
        {msv_npz_value("x", msv_span(narrow, 4)), "but the buffer's elements are 12-byte"},
        {msv_npz_value("x", msv_span(table[0], 4)), "but the value is 4 x int32_t"},
        {msv_npz_value("y", msv_as(int, msv_into(&wide))), "each of the vector's elements is 6 x int32_t"},
        {msv_npz_parts("y", msv_as(int, msv_into(&wide))), "in pieces of 6 x int32_t"},
        {msv_npz_parts("x", msv_span(table[0], 3)), "not whole rows"},
        {msv_npz_array("x", array, msv_span(table[0], array->elements)), "but the array is (12"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(msv_npz_load(f.world, msv_members(cases[i].member), f.path).error, MSV_ERR_FILE);
        assert_failed_with(f.world, MSV_ERR_FILE, cases[i].cause);
    }

    msv_npy_inspect(f.world, f.path);
    assert_failed_with(f.world, MSV_ERR_FILE, "for msv_npz_load");
    assert_true(f.rank > 0 || truncate(f.path, 300) == 0);
    msv_npz_load(f.world, msv_members(cases[0].member), f.path);
    assert_failed_with(f.world, MSV_ERR_FILE, "it is truncated");
    msv_npy_save(array, msv_span(table[0], array->elements), f.path);
    msv_npz_load(f.world, msv_members(cases[0].member), f.path);
    assert_failed_with(f.world, MSV_ERR_FILE, "it is a .npy file");
    msv_darray_free(array);
    msv_grid_free(grid);
    tear_down(&f);
}

static void bad_members_are_refused(void **state) {
    (void)state;
    fixture f = set_up();
    msv_on_error(f.world, MSV_ERRORS_RETURN);
    int x = 0;
    const msv_npz_member good = msv_npz_value("x", msv_one(x));
    msv_npz_save(f.world, msv_members(good), f.path);
    char too_long[MSV_NPZ_MAX_NAME + 2] = "";
    memset(too_long, 'n', MSV_NPZ_MAX_NAME + 1);
    const char *const names[][2] = {
        {NULL, "member 1 is NULL"},           {"", "member 1 is empty"},
        {too_long, "longer than 251 bytes"},  {"caf\xe9", "\"caf\\xe9\" is not UTF-8"},
        {"x", "two members are named \"x\""}, {"x.npy", "cannot tell"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        msv_npz_save(f.world, msv_members(good, msv_npz_value(names[i][0], msv_one(x))), f.path);
        assert_failed_with(f.world, MSV_ERR_ARGUMENT, names[i][1]);
    }
    msv_npz_save(f.world, msv_members(msv_npz_array("u", NULL, msv_one(x))), f.path);
    assert_failed_with(f.world, MSV_ERR_ARGUMENT, "array of member \"u\" is NULL");
    msv_npz_save(f.world, msv_member_list_make(&good, MSV_NPZ_MAX_MEMBERS + 1), f.path);
    assert_failed_with(f.world, MSV_ERR_COUNT, "the limit is");
    msv_npz_load(f.world, msv_members(msv_npz_value("x", msv_value(1))), f.path);
    assert_failed_with(f.world, MSV_ERR_ARGUMENT, "member \"x\" is a value");

    msv_vec(int) vector = {0};
    msv_npz_load(
        f.world,
        msv_members(msv_npz_value("x", msv_into(&vector)), good, msv_npz_parts("x", msv_into(&vector))),
        f.path);
    assert_failed_with(f.world, MSV_ERR_OVERLAP, "share one vector");
    msv_vec_push(&vector, 1);
    msv_npz_load(f.world,
                 msv_members(msv_npz_value("x", msv_of(vector)), msv_npz_value("x", msv_append(&vector))),
                 f.path);
    assert_failed_with(f.world, MSV_ERR_OVERLAP, "share one vector");
    msv_vec_free(&vector);
    tear_down(&f);
}

static void ranks_that_disagree_are_caught(void **state) {
    (void)state;
    if (msv_size(test_world()) == 1)
        return;
    fixture f = set_up();
    msv_on_error(f.world, MSV_ERRORS_RETURN);
    const msv_npz_member usual[] = {msv_npz_value("step", msv_value(1)), msv_npz_parts("p", msv_value(1))};
    const msv_npz_member odd[][2] = {{msv_npz_value("stop", msv_value(1)), usual[1]},
                                     {msv_npz_value("step", msv_value(2)), usual[1]},
                                     {usual[0], msv_npz_value("p", msv_value(1))},
                                     {usual[0], msv_npz_parts("p", msv_value(1.0F))}};
    static const char *const shown[] = {"member \"stop\"", "with the checksum", "a value of",
                                        "parts of float"};
    msv_npz_save(f.world, msv_members_of(usual), f.path);
    for (size_t i = 0; i < sizeof odd / sizeof *odd; i++) {
        msv_npz_save(f.world, msv_member_list_make(f.rank == 1 ? odd[i] : usual, 2), f.path);
        assert_failed_with(f.world, MSV_ERR_MISMATCH, shown[i]);
    }
    msv_npz_save(f.world, msv_member_list_make(usual, f.rank == 1 ? 1 : 2), f.path);
    assert_failed_with(f.world, MSV_ERR_MISMATCH, "1 member");

    msv_comm *alone = msv_split(f.world, f.rank);
    msv_grid *grid = msv_grid_new(alone, msv_ints(1));
    msv_darray *array = msv_darray_new(grid, int, msv_ints(1));
    msv_npz_save(f.world, msv_members(msv_npz_array("u", array, msv_value(1))), f.path);
    assert_failed_with(f.world, f.rank ? MSV_ERR_ARGUMENT : MSV_ERR_PEER, "was not made from \"world\"");
    msv_darray_free(array);
    msv_grid_free(grid);
    msv_comm_free(alone);
    tear_down(&f);
}

RANK_TESTS(npz, cmocka_unit_test(other_ranks_load_what_these_saved),
           cmocka_unit_test(parts_fill_spans_exactly_and_vectors_share_the_rest),
           cmocka_unit_test(every_kind_of_buffer_is_saved_and_loaded),
           cmocka_unit_test(members_are_listed_with_their_names_as_given),
           cmocka_unit_test(a_damaged_member_changes_nothing),
           cmocka_unit_test(no_damaged_byte_gives_a_wrong_value),
           cmocka_unit_test(a_failed_save_keeps_the_old_file),
           cmocka_unit_test(what_does_not_fit_is_an_error_on_all_ranks),
           cmocka_unit_test(bad_members_are_refused), cmocka_unit_test(ranks_that_disagree_are_caught));
