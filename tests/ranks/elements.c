/* Elements that are very large, or strictly aligned. */
#include "support/ranks.h"
#include "support/trials.h"

typedef struct shape {
    size_t alignment, size;
    bool saw_misaligned;
} shape;

static void add_bytes(const void *left, void *right, size_t count, void *context) {
    shape *of = context;
    of->saw_misaligned |= ((uintptr_t)left | (uintptr_t)right) % of->alignment != 0;
    for (size_t i = 0; i < count * of->size; i++)
        ((unsigned char *)right)[i] += ((const unsigned char *)left)[i];
}

static void assert_all(const unsigned char *bytes, size_t count, int value) {
    assert_true(bytes[0] == (unsigned char)value && memcmp(bytes, bytes + 1, count - 1) == 0);
}

static void reduce_aligned(shape *of, size_t count) {
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const size_t bytes = count * of->size;
    unsigned char *ones = memset(aligned_alloc(of->alignment, bytes), 1, bytes);
    unsigned char *sums = aligned_alloc(of->alignment, bytes);
    const msv_type type = msv_type_make(MSV_KIND_OPAQUE, of->size);
    const msv_buffer send =
        msv_buffer_make(count == 1 ? MSV_FORM_VALUE : MSV_FORM_SPAN, ones, count, type, true);
    const msv_buffer recv = msv_buffer_make(MSV_FORM_SPAN, sums, count, type, false);
#define ADDING MSV_CUSTOM, .combine = add_bytes, .context = of
    msv_request *pending = msv_iallreduce(world, send, recv, ADDING);
    msv_wait(&pending);
    assert_all(sums, bytes, msv_size(world));
    msv_scan(world, send, recv, ADDING);
    assert_all(sums, bytes, me + 1);

    msv_batch *batch = msv_batch_new(world);
    char odd = 1;
    msv_batch_allreduce(batch, msv_one(odd), msv_one(odd), MSV_MAX);
    msv_batch_allreduce(batch, send, recv, ADDING);
    msv_batch_run(batch);
    msv_batch_free(batch);
    assert_all(sums, bytes, msv_size(world));

    msv_plan *ghosts = msv_plan_ghosts(world, msv_one(me), msv_value((me + 1) % msv_size(world)));
    if (count > 1) {
        msv_plan_reduce(ghosts, msv_buffer_make(MSV_FORM_SPAN, ones, 2, type, false), ADDING);
        assert_all(ones, of->size, 2);
    }
    msv_plan_free(ghosts);
#undef ADDING
    free(ones);
    free(sums);
}

static void an_operator_gets_aligned_elements(void **state) {
    (void)state;
    shape shapes[] = {
        {32, 32, false}, {32, 96, false}, {64, 64, false}, {256, 256, false}, {4096, 8192, false}};
    for (shape *of = shapes; of < shapes + sizeof shapes / sizeof *shapes; of++) {
        reduce_aligned(of, 1);
        reduce_aligned(of, 3);
        reduce_aligned(of, 40000 / of->size);
        assert_false(of->saw_misaligned);
    }
}

static msv_buffer no_structs_of(size_t size) {
    return msv_buffer_make(MSV_FORM_SPAN, NULL, 0, msv_type_make(MSV_KIND_OPAQUE, size), false);
}

static void huge_structs_match_only_their_like(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    msv_on_error(world, MSV_ERRORS_RETURN);
    const size_t sizes[] = {24, (1U << 29) + 24, 1U << 29, 1U << 30, (3U << 30) + 24};
    for (size_t sent = 0; sent < sizeof sizes / sizeof *sizes; sent++)
        for (size_t taken = 0; taken < sizeof sizes / sizeof *sizes; taken++) {
            msv_send(world, no_structs_of(sizes[sent]), me);
            assert_int_equal(msv_probe(world, me).count, 0);
            assert_int_equal(msv_recv(world, no_structs_of(sizes[taken]), me).error,
                             sent == taken ? MSV_OK : MSV_ERR_TYPE);
        }
    msv_send(world, no_structs_of(UINT32_MAX), me);
    assert_error(world, MSV_ERR_TYPE, "4 GiB");
}

RANK_TESTS(elements, cmocka_unit_test(an_operator_gets_aligned_elements),
           cmocka_unit_test(huge_structs_match_only_their_like));
