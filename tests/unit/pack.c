/* Every set of kernels against the reference loop, between guard pages, whole and in pieces. */
#include "data/layout/layout.h"
#include "data/layout/state.h"
#include "support/layouts.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROOM = 1 << 22, MARGIN = 128 };

/* ROOM bytes with a page that faults on either side. */
static char *array_room, *packed_room;

static char *guarded_room(void) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *all = mmap(NULL, ROOM + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(all != MAP_FAILED);
    assert_int_equal(mprotect(all + page, ROOM, PROT_READ | PROT_WRITE), 0);
    return all + page;
}

static int make_rooms(void **state) {
    (void)state;
    array_room = guarded_room();
    packed_room = guarded_room();
    return 0;
}

static char *against_guard(char *room, size_t bytes, bool at_end) {
    return at_end ? room + ROOM - bytes : room;
}

static size_t next_piece(size_t left, bool is_whole) {
    return is_whole ? left : msv_min_size(left, test_between(1, test_below(4) ? left / 2 + 1 : 9));
}

static void check_packing(const test_layout *model, const char *base, const char *expected, bool at_end,
                          bool is_whole) {
    for (size_t done = 0, bytes; done < model->bytes; done += bytes) {
        bytes = next_piece(model->bytes - done, is_whole);
        char *piece = against_guard(packed_room, bytes, at_end);
        memset(piece, 0, bytes);
        msv_layout_read(model->layout, base, done, piece, bytes);
        assert_true(memcmp(piece, expected + done, bytes) == 0);
    }
}

/* The pieces go last to first or first to last, so that neither hides a write beyond its ends. */
static void check_unpacking(const test_layout *model, char *lowest, const char *packed, bool at_end,
                            bool is_whole) {
    const size_t span = (size_t)(model->high - model->low);
    char *window = at_end ? lowest - MARGIN : lowest;
    char *expected = malloc(span + MARGIN);
    assert_non_null(expected);
    test_fill(window, span + MARGIN, test_random());
    memcpy(expected, window, span + MARGIN);
    test_layout_unpack(model, expected + (lowest - window) - model->low, packed);
    for (size_t done = 0, bytes; done < model->bytes; done += bytes) {
        bytes = next_piece(model->bytes - done, is_whole);
        const size_t offset = at_end ? model->bytes - done - bytes : done;
        char *piece = memcpy(against_guard(packed_room, bytes, at_end), packed + offset, bytes);
        msv_layout_write(model->layout, lowest - model->low, offset, piece, bytes);
    }
    assert_true(memcmp(window, expected, span + MARGIN) == 0);
    free(expected);
}

static void check_and_free(test_layout model) {
    const size_t span = (size_t)(model.high - model.low);
    char *packed = malloc(model.bytes + 1);
    assert_non_null(packed);
    for (int end = 0; end < 2 && span + MARGIN <= ROOM && model.bytes <= ROOM; end++) {
        char *lowest = against_guard(array_room, span, end);
        for (msv_simd simd = MSV_SIMD_PORTABLE; simd <= msv_cpu_simd(); simd++) {
            model.layout->kernels = msv_pack_kernels_for(simd);
            model.layout->prefetches = test_below(2);
            test_fill(lowest, span, test_random());
            test_layout_pack(&model, lowest - model.low, packed);
            for (int whole = 0; whole < 2; whole++)
                check_packing(&model, lowest - model.low, packed, end, whole);
            for (int whole = 0; whole < 2 && !msv_facts(model.layout)->overlaps; whole++)
                check_unpacking(&model, lowest, packed, end, whole);
        }
    }
    free(packed);
    test_layout_free(&model);
}

static msv_type sized(size_t size) {
    return msv_type_make(MSV_KIND_OPAQUE, size);
}

/* Terms of many sizes, so that the order in which an element gets them shows. */
#define CHECK_ADDING(T, model)                                                                         \
    do {                                                                                               \
        const size_t count = (model).bytes / sizeof(T);                                                \
        const size_t span = (size_t)((model).high - (model).low);                                      \
        T *values = (T *)(void *)against_guard(packed_room, (model).bytes, true);                      \
        T *array = (T *)(void *)against_guard(array_room, span, true);                                 \
        T *expected = (T *)(void *)array_room;                                                         \
        for (size_t i = 0; i < span / sizeof(T); i++)                                                  \
            array[i] = expected[i] = (T)i;                                                             \
        for (size_t i = 0; i < count; i++) {                                                           \
            values[i] = (T)1 / (T)test_between(1, 999);                                                \
            expected[(size_t)((model).offsets[i * sizeof(T)] - (model).low) / sizeof(T)] += values[i]; \
        }                                                                                              \
        msv_layout_add((model).layout, (char *)array - (model).low, values, sizeof(T));                \
        assert_true(memcmp(array, expected, span) == 0);                                               \
    } while (0)

static void adding_gives_each_element_its_terms_in_order(void **state) {
    (void)state;
    test_seed(9);
    for (int round = 0; round < 600; round++) {
        test_layout model = test_layout_random(round % 2 ? msv_type_of(float) : msv_type_of(double), 3);
        model.layout->prefetches = test_below(2);
        const bool fits = model.high - model.low <= ROOM / 2 && model.bytes <= ROOM;
        if (fits && round % 2)
            CHECK_ADDING(float, model);
        else if (fits)
            CHECK_ADDING(double, model);
        test_layout_free(&model);
    }
}

static void every_block_size_at_strides(void **state) {
    (void)state;
    test_seed(1);
    for (size_t block = 1; block <= 5000; block += block < 140 ? 1 : block / 3) {
        const ptrdiff_t size = (ptrdiff_t)block;
        const ptrdiff_t strides[] = {size + 1, size + 4, 2 * size, 3 * size, -2 * size, size + 4096};
        for (size_t k = 0; k < MSV_LENGTH(strides); k++) {
            const msv_axis axes[] = {{test_between(2, block <= 64 && k < 5 ? 70
                                                      : block < 500        ? 20
                                                                           : 9),
                                      strides[k]},
                                     {block, 1}};
            check_and_free(test_layout_of_axes(sized(1), axes, 2));
        }
    }
}

static void every_block_size_at_indices(void **state) {
    (void)state;
    test_seed(2);
    for (size_t block = 1; block <= 300; block++) {
        size_t indices[100] = {0};
        const size_t count = test_between(3, block <= 16 ? 100 : 20);
        for (size_t i = 0; i < count; i++) {
            const size_t other = test_below(i + 1);
            indices[i] = indices[other];
            indices[other] = 2 * i + test_below(2);
        }
        check_and_free(test_layout_of_indices(sized(block), indices, NULL, count, 1));
    }
}

static void rows_of_pairs(void **state) {
    (void)state;
    test_seed(12);
    for (size_t block = 1; block <= MSV_LONGEST_PAIRED + 1; block++)
        for (int round = 0; round < 4; round++) {
            const ptrdiff_t distance = (ptrdiff_t)test_between(2, 9);
            const ptrdiff_t row = distance + (ptrdiff_t)test_between(2, 4);
            const msv_axis axes[] = {{test_between(2, 5), 20 * row + 1},
                                     {test_between(2, 19), round == 3 ? -row : row},
                                     {2, round % 2 ? -distance : distance}};
            check_and_free(test_layout_of_axes(sized(block), axes, 3));
        }
}

static void transposes(void **state) {
    (void)state;
    test_seed(3);
    const size_t sizes[] = {1, 4, 4, 8, 8, 12, 16, 16, 32};
    for (size_t round = 0; round < 90; round++) {
        const size_t rows = test_between(2, 40);
        const size_t columns = test_between(2, 80);
        const ptrdiff_t row = (ptrdiff_t)(columns + test_below(3));
        const msv_axis axes[] = {
            {columns, 1}, {test_between(1, 2), 41 * row}, {rows, round % 7 ? row : -row}};
        check_and_free(test_layout_of_axes(sized(sizes[round % MSV_LENGTH(sizes)]), axes, 3));
    }
}

static void random_layouts(void **state) {
    (void)state;
    test_seed(4);
    const size_t sizes[] = {1, 2, 4, 4, 4, 8, 8, 12};
    for (size_t round = 0; round < 600; round++)
        check_and_free(test_layout_random(sized(sizes[round % MSV_LENGTH(sizes)]), 3));
}

/* Long pieces are packed through a staging buffer, and copies between two layouts in pieces. */
static void long_pieces(void **state) {
    (void)state;
    test_seed(5);
    const msv_axis rows[] = {{4100, 5}, {3, 1}};
    const msv_axis columns[] = {{205, 1}, {60, 210}};
    test_layout from = test_layout_of_axes(sized(4), rows, 2);
    test_layout to = test_layout_of_axes(sized(4), columns, 2);
    char *source = array_room;
    char *destination = array_room + ROOM / 2;
    test_fill(source, (size_t)from.high, 1);
    msv_layout_copy(to.layout, destination, 0, from.layout, source, 0, from.bytes);
    for (size_t i = 0; i < from.bytes; i++)
        assert_int_equal(destination[to.offsets[i]], source[from.offsets[i]]);
    const size_t room = msv_layout_hold_bytes(to.layout, 100);
    char *held = against_guard(packed_room, room, true);
    const size_t start = 1000;
    const size_t end = to.bytes - 1000;
    assert_true(room > 100 && 2 * room < end - start);
    memset(destination, 0, (size_t)to.high);
    for (size_t done = start, bytes; done < end; done += bytes) {
        bytes = next_piece(end - done, false);
        msv_layout_write_held(to.layout, destination, start, end, held, done, source + done, bytes);
    }
    for (size_t i = 0; i < to.bytes; i++)
        assert_int_equal(destination[to.offsets[i]], i >= start && i < end ? source[i] : 0);
    check_and_free(from);
    check_and_free(to);
}

/* Runs of every width, up to more than one pass over a struct can take. */
static void fields_of_structs(void **state) {
    (void)state;
    test_seed(6);
    enum { MAX_FIELDS = 6, SLOT = 48, STRUCT = MAX_FIELDS * SLOT };
    size_t in_one_pass = 0;
    for (size_t round = 0; round < 300; round++) {
        size_t starts[MAX_FIELDS];
        size_t lengths[MAX_FIELDS];
        const size_t fields = test_between(2, MAX_FIELDS);
        for (size_t i = 0; i < fields; i++) {
            starts[i] = (round % 2 ? i : fields - 1 - i) * SLOT + test_below(4);
            lengths[i] = test_below(3) ? (size_t)4 << test_below(4) : test_between(3, 40);
        }
        test_layout one = test_layout_of_indices(sized(1), starts, lengths, fields, 1);
        const size_t count = test_between(MAX_FIELDS + 1, 20);
        msv_layout *structs = msv_layout_strided_at(sized(1), count, 1, STRUCT, MSV_HERE);
        test_layout all = {msv_layout_nest(structs, one.layout),
                           malloc(count * one.bytes * sizeof(ptrdiff_t)), count * one.bytes, one.low,
                           one.high + (ptrdiff_t)((count - 1) * STRUCT)};
        assert_non_null(all.offsets);
        for (size_t i = 0; i < all.bytes; i++)
            all.offsets[i] = (ptrdiff_t)(i / one.bytes * STRUCT) + one.offsets[i % one.bytes];
        in_one_pass += all.layout->whole.shape->plan.method == MSV_BY_FIELDS;
        check_and_free(all);
        msv_layout_free(structs);
        test_layout_free(&one);
    }
    assert_in_range(in_one_pass, 50, 290);
}

static void indices_more_than_2_gib_apart(void **state) {
    (void)state;
    const size_t far = (size_t)1 << 30;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int *array = mmap(NULL, far * sizeof(int) + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(array != MAP_FAILED);
    assert_int_equal(mprotect(array, page, PROT_READ | PROT_WRITE), 0);
    assert_int_equal(mprotect(array + far, page, PROT_READ | PROT_WRITE), 0);
    const size_t indices[] = {far + 1, 3, far, 0, 7};
    const int values[] = {1, 2, 3, 4, 5};
    int back[5] = {0};
    msv_layout *layout = msv_layout_indexed(int, msv_span(indices, 5));
    msv_unpack(msv_span(values, 5), msv_view(array, layout));
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(array[indices[i]], values[i]);
    msv_pack(msv_view(array, layout), msv_span(back, 5));
    assert_memory_equal(back, values, sizeof values);
    msv_layout_free(layout);
    assert_int_equal(munmap(array, far * sizeof(int) + page), 0);
}

enum { SHARED_WORDS = 96, ROUNDS = 20000 };

typedef struct shared_array {
    atomic_uint words[SHARED_WORDS];
    atomic_bool is_done;
    unsigned counted;
} shared_array;

static void *count_in_gaps(void *argument) {
    shared_array *array = argument;
    for (; !atomic_load(&array->is_done); array->counted++)
        for (size_t i = 1; i < SHARED_WORDS; i += 2)
            atomic_fetch_add(&array->words[i], 1);
    return NULL;
}

/* A kernel that wrote back a gap's old value would lose some of the other thread's increments. */
static void gaps_may_belong_to_another_thread(void **state) {
    (void)state;
    static shared_array array;
    const unsigned packed[SHARED_WORDS / 2] = {0};
    msv_layout *evens = msv_layout_strided(unsigned, SHARED_WORDS / 2, 1, 2);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, count_in_gaps, &array), 0);
    for (msv_simd simd = MSV_SIMD_PORTABLE; simd <= msv_cpu_simd(); simd++) {
        evens->kernels = msv_pack_kernels_for(simd);
        for (size_t round = 0; round < ROUNDS || atomic_load(&array.words[1]) == 0; round++)
            msv_layout_write(evens, array.words, 0, packed, sizeof packed);
    }
    atomic_store(&array.is_done, true);
    assert_int_equal(pthread_join(other, NULL), 0);
    for (size_t i = 1; i < SHARED_WORDS; i += 2)
        assert_int_equal(atomic_load(&array.words[i]), array.counted);
    msv_layout_free(evens);
}

/* Long runs are published and copied from where they lie. */
static void long_runs(void **state) {
    (void)state;
    test_seed(6);
    enum { TOTAL = 72000 };
    const size_t runs[] = {24, 2400, 9000, 36000};
    for (size_t i = 0; i < MSV_LENGTH(runs) * MSV_LENGTH(runs); i++) {
        const size_t out = runs[i / MSV_LENGTH(runs)];
        const size_t in = runs[i % MSV_LENGTH(runs)];
        const msv_axis out_axes[] = {{TOTAL / out, (ptrdiff_t)out + 5}, {out, 1}};
        const msv_axis in_axes[] = {{TOTAL / in, (ptrdiff_t)in + 3}, {in, 1}};
        test_layout from = test_layout_of_axes(sized(1), out_axes, 2);
        test_layout to = test_layout_of_axes(sized(1), in_axes, 2);
        char *destination = memset(packed_room, 0, (size_t)to.high);
        char *expected = memset(packed_room + ROOM / 2, 0, (size_t)to.high);
        test_fill(array_room, (size_t)from.high, i);
        const size_t from_start = test_below(3000);
        const size_t to_start = test_below(3000);
        for (size_t k = 0; k < TOTAL - 3000; k++)
            expected[to.offsets[to_start + k]] = array_room[from.offsets[from_start + k]];
        msv_layout_copy(to.layout, destination, to_start, from.layout, array_room, from_start, TOTAL - 3000);
        assert_memory_equal(destination, expected, (size_t)to.high);
        test_layout_free(&to);
        if (out == in)
            check_and_free(from);
        else
            test_layout_free(&from);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adding_gives_each_element_its_terms_in_order),
        cmocka_unit_test(every_block_size_at_strides),
        cmocka_unit_test(every_block_size_at_indices),
        cmocka_unit_test(rows_of_pairs),
        cmocka_unit_test(transposes),
        cmocka_unit_test(random_layouts),
        cmocka_unit_test(long_pieces),
        cmocka_unit_test(long_runs),
        cmocka_unit_test(fields_of_structs),
        cmocka_unit_test(indices_more_than_2_gib_apart),
        cmocka_unit_test(gaps_may_belong_to_another_thread),
    };
    return cmocka_run_group_tests(tests, make_rooms, NULL);
}
