// The macros mean in C++ what they mean in C.
extern "C" {
#include <missive.h>
}
#if MSV_HAVE_MPI
#include <missive/mpi.h>
#endif

#include <array>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

// Last, since cmocka's macro fail() clashes with the standard streams.
extern "C" {
#include "support/test.h"
}

namespace {

msv_comm *world;

enum class colour : uint16_t { red };

struct point {
    double x, y, z;
};

void assert_buffer(msv_buffer buffer, msv_form form, msv_kind kind, size_t size, size_t count,
                   bool read_only) {
    assert_int_equal(buffer.form, form);
    assert_int_equal(buffer.kind, kind);
    assert_int_equal(buffer.size, size);
    assert_int_equal(buffer.count, count);
    assert_int_equal(buffer.read_only, read_only);
}

void descriptors_infer_their_types(void ** /*state*/) {
    const point fixed{};
    double rows[2][3] = {};
    std::array<std::complex<float>, 5> waves{};
    const std::vector<long> longs(4);
    std::pair<int, int> pair;
    const void *memory = rows;
    msv_vec(unsigned) growing{};
    assert_buffer(msv_one(fixed), MSV_FORM_SPAN, MSV_KIND_OPAQUE, sizeof(point), 1, true);
    assert_buffer(msv_one(pair), MSV_FORM_SPAN, MSV_KIND_OPAQUE, sizeof pair, 1, false);
    assert_buffer(msv_span(rows, 2), MSV_FORM_SPAN, MSV_KIND_OPAQUE, sizeof rows[0], 2, false);
    assert_buffer(msv_as(double, msv_one(rows)), MSV_FORM_SPAN, MSV_KIND_REAL, sizeof(double), 6, false);
    assert_true(msv_one(rows).row && !msv_one(fixed).row);
    std::array<double[2], 3> mixed{};
    assert_int_equal(msv_one(mixed).row, msv_one(rows).row);
    assert_buffer(msv_of(waves), MSV_FORM_SPAN, MSV_KIND_COMPLEX, 2 * sizeof(float), 5, false);
    assert_buffer(msv_of(longs), MSV_FORM_SPAN, MSV_KIND_SIGNED, sizeof(long), 4, true);
    assert_buffer(msv_of(growing), MSV_FORM_SPAN, MSV_KIND_UNSIGNED, sizeof(unsigned), 0, false);
    assert_buffer(msv_bytes(memory, 7), MSV_FORM_SPAN, MSV_KIND_BYTES, 1, 7, true);
    assert_buffer(msv_value(colour::red), MSV_FORM_VALUE, MSV_KIND_UNSIGNED, 2, 1, true);
    assert_buffer(msv_value(1 < 2), MSV_FORM_VALUE, MSV_KIND_BOOL, sizeof(bool), 1, true);
    assert_buffer(msv_append(&growing), MSV_FORM_APPEND, MSV_KIND_UNSIGNED, 4, 4, false);
}

void scalars_widen_and_evaluate_once(void ** /*state*/) {
    const int ranks = msv_size(world);
    static_assert(std::is_same_v<decltype(msv_sum(world, true)), int64_t>);
    static_assert(std::is_same_v<decltype(msv_sum(world, 1U)), uint64_t>);
    static_assert(std::is_same_v<decltype(msv_min(world, 1.0F)), float>);
    int calls = 0;
    assert_int_equal(msv_max(world, calls++ + msv_rank(world)), ranks - 1);
    assert_int_equal(calls, 1);
    assert_int_equal(msv_sum(world, 2000000000), INT64_C(2000000000) * ranks);
    assert_true(msv_sum(world, std::complex<double>(1, 2)) == std::complex<double>(ranks, 2 * ranks));
    assert_true(msv_all(world, 0.5));
    assert_false(msv_any(world, calls == 0));
}

void options_and_vectors_arrive(void ** /*state*/) {
    const int me = msv_rank(world), last = msv_size(world) - 1;
    msv_vec(point) mine{}, all{};
    std::vector<int> counts(last + 1);
    for (int i = 0; i <= me; i++)
        msv_vec_push(&mine, {1.0 * me, 2, 3});
    msv_gatherv(world, msv_of(mine), msv_into(&all), .root = last, .recv_counts_out = msv_of(counts));
    assert_int_equal(all.len, me == last ? (last + 1) * (last + 2) / 2 : 0);
    if (me == last) {
        assert_int_equal(counts.back(), last + 1);
        assert_true(all[all.len - 1].x == last);
    }
    msv_vec_free(&mine);
    msv_vec_free(&all);

    int min = -1, owner = -1;
    msv_request *pending = msv_iallreduce(world, msv_value(last - me), msv_one(min), MSV_MINLOC,
                                          .owners = msv_one(owner), .index = msv_value(100 + me));
    msv_wait(&pending);
    assert_int_equal(min, 0);
    assert_int_equal(owner, 100 + last);
}

void layouts_pack(void ** /*state*/) {
    const double matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const point points[2] = {{1, 2, 3}, {4, 5, 6}};
    size_t columns = 3;
    msv_layout *transpose = msv_layout_nd(double, {columns++, 1}, {2, 3});
    msv_layout *ends = msv_layout_fields(point, 2, x, z);
    assert_int_equal(columns, 4);
    std::vector<double> packed(6);
    msv_pack(msv_view(&matrix[0][0], transpose), msv_of(packed));
    assert_true(packed == std::vector<double>({1, 4, 2, 5, 3, 6}));
    packed.resize(msv_pack(msv_view(points, ends), msv_of(packed)).count);
    assert_true(packed == std::vector<double>({1, 3, 4, 6}));
    msv_layout_free(transpose);
    msv_layout_free(ends);
}

void grids_take_any_integers(void ** /*state*/) {
    const size_t rows = 30;
    msv_grid *grid = msv_grid_new(world, msv_ints(0), .periodic = {true});
    msv_darray *array = msv_darray_new(grid, int, msv_ints(rows, 1), .ghosts = 1);
    msv_plan *halo = msv_plan_halo(array, .corners = true);
    std::vector<int> tile(array->elements, grid->rank);
    msv_plan_run(halo, msv_of(tile));
    assert_int_equal(tile.front(), grid->below[0]);
    msv_plan_free(halo);
    msv_darray_free(array);
    msv_grid_free(grid);
}

void errors_name_the_site(void ** /*state*/) {
    int value = 0;
    msv_on_error(world, MSV_ERRORS_RETURN);
    const msv_status status = msv_bcast(world, msv_one(value), .site = {"solver.cpp", 88}, .root = 99);
    assert_int_equal(status.error, MSV_ERR_ARGUMENT);
    assert_true(std::string(msv_error_text(world)).find("solver.cpp:88") != std::string::npos);
    msv_on_error(world, MSV_ERRORS_ABORT);
}

} // namespace

int main(int argc, char **argv) {
    world = msv_init(&argc, &argv, .threads = MSV_THREADS_SINGLE);
    // A failure on one rank must not leave the others waiting.
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    const CMUnitTest tests[] = {
        cmocka_unit_test(descriptors_infer_their_types), cmocka_unit_test(scalars_widen_and_evaluate_once),
        cmocka_unit_test(options_and_vectors_arrive),    cmocka_unit_test(layouts_pack),
        cmocka_unit_test(grids_take_any_integers),       cmocka_unit_test(errors_name_the_site),
    };
    const int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    msv_finalize();
    return failures;
}
