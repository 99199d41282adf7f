/* Layouts on either side of every message and collective. Each call runs twice, on spans and on views of the
 * same elements, and the results must agree. */
#include "support/layouts.h"
#include "base/compiler.h"
#include "support/ranks.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RANKS = 16, ROW = 6, GAP = -77 };

typedef enum arrangement {
    CONTIGUOUS,
    BACKWARDS,
    BLOCKS,
    LONG_BLOCKS,
    TRANSPOSED,
    SHUFFLED,
    ARRANGEMENTS
} arrangement;

typedef struct operand {
    test_layout model;
    int *memory, *base;
    size_t length;
} operand;

static test_layout arranged(arrangement kind, size_t count) {
    const msv_type type = msv_type_of(int);
    const size_t rows = count / ROW;
    if (kind == SHUFFLED) {
        size_t *indices = calloc(count, sizeof *indices);
        assert_non_null(indices);
        for (size_t i = 0; i < count; i++)
            indices[i] = i * 7919 % count * 2 + i % 3 / 2;
        const test_layout model = test_layout_of_indices(type, indices, NULL, count, 1);
        free(indices);
        return model;
    }
    const msv_axis axes[][2] = {[CONTIGUOUS] = {{1, 0}, {count, 1}},
                                [BACKWARDS] = {{1, 0}, {count, -2}},
                                [BLOCKS] = {{rows, ROW + 3}, {ROW, 1}},
                                [LONG_BLOCKS] = {{ROW, -(ptrdiff_t)rows - 3}, {rows, 1}},
                                [TRANSPOSED] = {{ROW, 1}, {rows, ROW + 1}}};
    return test_layout_of_axes(type, axes[kind], 2);
}

/* `count` is a multiple of ROW. */
static operand operand_of(arrangement kind, const int *values, size_t count) {
    operand made = {.model = arranged(kind, count)};
    made.length = (size_t)(made.model.high - made.model.low) / sizeof(int) + 2;
    made.memory = malloc(made.length * sizeof(int));
    assert_non_null(made.memory);
    made.base = made.memory + 1 - made.model.low / (ptrdiff_t)sizeof(int);
    for (size_t i = 0; i < made.length; i++)
        made.memory[i] = GAP;
    test_layout_unpack(&made.model, (char *)made.base, (const char *)values);
    return made;
}

/* The gaps too must be as they were. */
static void expect_and_free(operand *got, const int *values) {
    int *elements = malloc(got->model.bytes);
    assert_non_null(elements);
    test_layout_pack(&got->model, (const char *)got->base, (char *)elements);
    assert_true(memcmp(elements, values, got->model.bytes) == 0);
    for (size_t i = 0; i < got->model.bytes; i += sizeof(int))
        got->base[got->model.offsets[i] / (ptrdiff_t)sizeof(int)] = GAP;
    size_t changed = 0;
    for (size_t i = 0; i < got->length; i++)
        changed += got->memory[i] != GAP;
    assert_int_equal(changed, 0);
    free(elements);
    free(got->memory);
    test_layout_free(&got->model);
}

static int *some_values(size_t count, uint64_t key) {
    int *values = malloc(count * sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; i < count; i++)
        values[i] = (int)(test_hash(key << 32 | i) % 100000);
    return values;
}

static int neighbour(int step) {
    return (msv_rank(test_world()) + msv_size(test_world()) + step) % msv_size(test_world());
}

static int last_rank(void) {
    return msv_size(test_world()) - 1;
}

typedef void operation(msv_comm *world, msv_buffer send, msv_buffer recv);

static void send_late(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_request *request = msv_irecv(world, in, neighbour(-1));
    msv_send(world, out, neighbour(1));
    msv_wait(&request);
}

static void ssend(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_request *request = msv_issend(world, out, neighbour(1));
    msv_recv(world, in, neighbour(-1));
    msv_wait(&request);
}

static void send_unexpected(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_request *request = msv_isend(world, out, neighbour(1));
    msv_probe(world, neighbour(-1));
    msv_recv(world, in, MSV_ANY);
    msv_wait(&request);
    msv_barrier(world);
}

static void sendrecv(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_sendrecv(world, out, neighbour(1), in, neighbour(-1));
}

static void sendrecv_in_place(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_pack(out, in);
    msv_sendrecv(world, in, neighbour(1), in, neighbour(-1));
}

static void bcast(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_bcast(world, msv_rank(world) == last_rank() ? out : in, .root = last_rank());
}

static void gather(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_gather(world, out, in, .root = last_rank());
}

static void scatter(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_scatter(world, out, in, .root = last_rank());
}

static void allgather(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_allgather(world, out, in);
}

static void alltoall(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_alltoall(world, out, in);
}

static void alltoall_in_place(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_pack(out, in);
    msv_alltoall(world, in, in);
}

static void gatherv(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_gatherv(world, out, in);
}

static void allgatherv(msv_comm *world, msv_buffer out, msv_buffer in) {
    size_t reversed[MAX_RANKS];
    for (int rank = 0; rank <= last_rank(); rank++)
        reversed[rank] = (size_t)(last_rank() - rank) * out.count;
    msv_allgatherv(world, out, in, .recv_displs = msv_span(reversed, msv_size(world)));
}

static msv_buffer uneven_counts(size_t counts[MAX_RANKS], msv_buffer out) {
    for (int rank = 0; rank <= last_rank(); rank++)
        counts[rank] = out.count / (size_t)msv_size(test_world()) - (size_t)(rank + neighbour(0)) % 3;
    return msv_span(counts, msv_size(test_world()));
}

static void scatterv(msv_comm *world, msv_buffer out, msv_buffer in) {
    size_t counts[MAX_RANKS];
    msv_scatterv(world, out, in, .send_counts = uneven_counts(counts, out));
}

static void alltoallv(msv_comm *world, msv_buffer out, msv_buffer in) {
    size_t counts[MAX_RANKS];
    msv_alltoallv(world, out, in, .send_counts = uneven_counts(counts, out));
}

static void reduce(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_reduce(world, out, in, MSV_MAX, .root = last_rank());
}

static void allreduce(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_allreduce(world, out, in, MSV_SUM);
}

static void allreduce_in_place(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_pack(out, in);
    msv_allreduce(world, in, in, MSV_SUM);
}

static void scan(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_scan(world, out, in, MSV_SUM);
}

static void exscan(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_exscan(world, out, in, MSV_SUM);
}

static void reduce_scatter(msv_comm *world, msv_buffer out, msv_buffer in) {
    msv_reduce_scatter(world, out, in, MSV_SUM);
}

typedef struct operation_case {
    operation *run;
    bool sends_to_each, receives_from_each;
} operation_case;

static void compare(operation_case with, size_t block, arrangement source, arrangement destination) {
    msv_comm *world = test_world();
    const size_t sent = block * (with.sends_to_each ? (size_t)msv_size(world) : 1);
    const size_t received = block * (with.receives_from_each ? (size_t)msv_size(world) : 1);
    int *out = some_values(sent, (uint64_t)msv_rank(world));
    int *in = some_values(received, MAX_RANKS);
    operand from = operand_of(source, out, sent);
    operand to = operand_of(destination, in, received);
    with.run(world, msv_span(out, sent), msv_span(in, received));
    with.run(world, msv_view(from.base, from.model.layout), msv_view(to.base, to.model.layout));
    expect_and_free(&from, out);
    expect_and_free(&to, in);
    free(out);
    free(in);
}

/* The ranks differ in their arrangements, so views are matched with spans and other views. */
static void compare_all(const operation_case *cases, size_t count) {
    const size_t me = (size_t)msv_rank(test_world());
    const size_t ranks = (size_t)msv_size(test_world());
    if (ranks > MAX_RANKS)
        skip();
    for (size_t i = 0; i < count; i++) {
        const size_t parts = cases[i].sends_to_each || cases[i].receives_from_each ? ranks : 1;
        const size_t rows[] = {1, 9, 300 / parts, 7000 / parts};
        for (size_t k = 0; k < MSV_LENGTH(rows); k++)
            compare(cases[i], rows[k] * ROW, (arrangement)((test_below(ARRANGEMENTS) + me) % ARRANGEMENTS),
                    (arrangement)((test_below(ARRANGEMENTS) + 2 * me) % ARRANGEMENTS));
    }
}

static void messages(void **state) {
    (void)state;
    const operation_case cases[] = {{.run = send_late},
                                    {.run = ssend},
                                    {.run = send_unexpected},
                                    {.run = sendrecv},
                                    {.run = sendrecv_in_place}};
    compare_all(cases, MSV_LENGTH(cases));
}

/* Long enough that the receiver holds pieces back. */
/* Between nodes they may go as MPI datatypes: whole, or in pieces if the other side packs. */
static void long_blocks(void **state) {
    (void)state;
    static const arrangement others[] = {CONTIGUOUS, BLOCKS, LONG_BLOCKS};
    for (size_t i = 0; i < 2 * MSV_LENGTH(others); i++) {
        const size_t block = (size_t)ROW * (i % 2 ? 6000 : 500);
        compare((operation_case){.run = sendrecv}, block, LONG_BLOCKS, others[i / 2]);
        compare((operation_case){.run = sendrecv}, block, others[i / 2], LONG_BLOCKS);
    }
}

static void large_transposes(void **state) {
    (void)state;
    compare((operation_case){.run = sendrecv}, 15001 * (size_t)ROW, TRANSPOSED, TRANSPOSED);
}

static void collectives(void **state) {
    (void)state;
    const operation_case cases[] = {{bcast, false, false},     {gather, false, true},
                                    {scatter, true, false},    {allgather, false, true},
                                    {alltoall, true, true},    {gatherv, false, true},
                                    {allgatherv, false, true}, {scatterv, true, false},
                                    {alltoallv, true, true},   {alltoall_in_place, true, true}};
    compare_all(cases, MSV_LENGTH(cases));
}

static void reductions(void **state) {
    (void)state;
    const operation_case cases[] = {{.run = reduce}, {.run = allreduce}, {.run = allreduce_in_place},
                                    {.run = scan},   {.run = exscan},    {reduce_scatter, true, false}};
    compare_all(cases, MSV_LENGTH(cases));
}

static void large_broadcast_strided_at_the_root_alone(void **state) {
    (void)state;
    const size_t count = ((size_t)1 << 20) / sizeof(int);
    const size_t stride = msv_rank(test_world()) == 0 ? 2 : 1;
    int *values = calloc(count * stride, sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; i < count && stride == 2; i++)
        values[2 * i] = (int)i;
    msv_layout *layout = msv_layout_strided(int, count, 1, stride);
    assert_int_equal(msv_bcast(test_world(), msv_view(values, layout)).count, count);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += values[i * stride] != (int)i;
    assert_int_equal(wrong, 0);
    msv_layout_free(layout);
    free(values);
}

typedef struct particle {
    double x[3];
    int id;
    float charge;
    double v[3];
} particle;

/* The layout is freed while the request still uses it. */
static void fields_of_structs_leave_the_others_untouched(void **state) {
    (void)state;
    enum { COUNT = 3000 };
    static particle mine[COUNT];
    static particle got[COUNT];
    static particle expected[COUNT];
    test_fill(mine, sizeof mine, (uint64_t)neighbour(-1));
    test_fill(got, sizeof got, MAX_RANKS);
    memcpy(expected, got, sizeof got);
    for (size_t i = 0; i < COUNT; i++) {
        memcpy(expected[i].v, mine[i].v, sizeof mine[i].v);
        expected[i].id = mine[i].id;
    }
    test_fill(mine, sizeof mine, (uint64_t)neighbour(0));
    msv_layout *fields = msv_layout_fields(particle, COUNT, id, v);
    msv_request *request = msv_isendrecv(test_world(), msv_view(mine, fields), neighbour(1),
                                         msv_view(got, fields), neighbour(-1));
    msv_layout_free(fields);
    msv_wait(&request);
    assert_memory_equal(got, expected, sizeof got);
}

static void expect_error(msv_status status, msv_code code, const char *text) {
    assert_int_equal(status.error, code);
    assert_non_null(strstr(msv_error_text(test_world()), text));
}

static void wrong_views_are_refused(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int values[4] = {1, 2, 3, 4};
    const float reals[8] = {0};
    int a[8] = {0};
    msv_layout *folded = msv_layout_strided(int, 2, 2, 1);
    msv_layout *three = msv_layout_strided(int, 3, 1, 2);
    msv_on_error(world, MSV_ERRORS_RETURN);
    if (collectives_are_checked())
        expect_error(msv_allreduce(world, msv_span(values, 4), msv_view(a, folded), MSV_SUM), MSV_ERR_OVERLAP,
                     "layout");
    expect_error(msv_recv(world, msv_view(a, folded), 0), MSV_ERR_OVERLAP, "layout");
    expect_error(msv_send(world, msv_view(reals, three), 0), MSV_ERR_TYPE, "float");
    expect_error(msv_send(world, msv_view(values, NULL), 0), MSV_ERR_ARGUMENT, "layout");
    assert_memory_equal(a, (int[8]){0}, sizeof a);
    expect_error(msv_sendrecv(world, msv_span(values, 4), neighbour(1), msv_view(a, three), neighbour(-1)),
                 MSV_ERR_TRUNCATE, "4 x int32_t");
    assert_true(a[1] == 0 && a[3] == 0 && a[5] == 0 && a[6] == 0);

    msv_allreduce(world, msv_view(values, folded), msv_span(a, 4), MSV_MAX);
    assert_memory_equal(a, ((int[]){1, 2, 2, 3}), sizeof values);
    msv_layout_free(folded);
    msv_layout_free(three);
}

RANK_TESTS(layouts, cmocka_unit_test(messages), cmocka_unit_test(long_blocks),
           cmocka_unit_test(large_transposes), cmocka_unit_test(collectives), cmocka_unit_test(reductions),
           cmocka_unit_test(large_broadcast_strided_at_the_root_alone),
           cmocka_unit_test(fields_of_structs_leave_the_others_untouched),
           cmocka_unit_test(wrong_views_are_refused));
