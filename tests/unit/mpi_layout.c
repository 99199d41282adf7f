/* Import and export of datatypes, with MPI_Pack as the oracle. */
#include "base/error.h"
#include "data/layout/layout.h"
#include "data/type.h"
#include "support/layouts.h"

#include <missive/mpi_layout.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BLOCKS = 4 };

static void expect_same_packing(const msv_layout *layout, MPI_Datatype datatype, int count) {
    const msv_layout_facts *facts = msv_facts(layout);
    const size_t span = (size_t)(facts->high - facts->low);
    int size = 0;
    MPI_Type_size(datatype, &size);
    assert_int_equal(facts->bytes, size * count);
    char *all = calloc(span + 2 * facts->bytes + 1, 1);
    assert_non_null(all);
    char *ours = all + span;
    char *theirs = ours + facts->bytes;
    int position = 0;
    test_fill(all, span, test_random());
    msv_layout_read(layout, all - facts->low, 0, ours, facts->bytes);
    if (facts->bytes)
        MPI_Pack(all - facts->low, count, datatype, theirs, (int)facts->bytes, &position, MPI_COMM_SELF);
    assert_true(memcmp(ours, theirs, facts->bytes) == 0);
    free(all);
}

static void exported_layouts_pack_alike_and_come_back(void **state) {
    (void)state;
    test_seed(1);
    const msv_type types[] = {msv_type_of(signed char), msv_type_of(float), msv_type_of(uint64_t)};
    for (size_t round = 0; round < 600; round++) {
        const msv_type type = types[round % MSV_LENGTH(types)];
        test_layout model = test_layout_random(type, 3);
        MPI_Datatype datatype = msv_layout_to_mpi(model.layout);
        expect_same_packing(model.layout, datatype, 1);
        msv_layout *back = msv_layout_from_mpi(datatype, 1);
        expect_same_packing(back, datatype, 1);
        assert_true(model.bytes == 0 || msv_facts(back)->type.kind == type.kind);
        assert_int_equal(msv_layout_count(back), msv_layout_count(model.layout));
        msv_layout_free(back);
        MPI_Type_free(&datatype);
        test_layout_free(&model);
    }
}

static int some(int min, int max) {
    return min + (int)test_below((size_t)(max - min) + 1);
}

static MPI_Datatype random_datatype(int levels) {
    const MPI_Datatype named[] = {MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_DOUBLE_INT, MPI_SHORT_INT};
    MPI_Datatype made = MPI_DATATYPE_NULL;
    if (levels == 0) {
        MPI_Type_dup(named[test_below(MSV_LENGTH(named))], &made);
        return made;
    }
    MPI_Datatype old[MAX_BLOCKS];
    int lengths[MAX_BLOCKS];
    int indices[MAX_BLOCKS];
    int sizes[MAX_BLOCKS];
    MPI_Aint offsets[MAX_BLOCKS];
    for (int i = 0; i < MAX_BLOCKS; i++) {
        old[i] = random_datatype(i == 0 ? levels - 1 : some(0, levels - 1));
        lengths[i] = some(1, 3);
        indices[i] = some(0, 6);
        sizes[i] = lengths[i] + indices[i] + some(0, 1);
        offsets[i] = 8 * some(-9, 30);
    }
    const int count = some(1, MAX_BLOCKS);
    /* clang-format off */
    switch (test_below(10)) {
    case 0: MPI_Type_contiguous(count, old[0], &made); break;
    case 1: MPI_Type_vector(count, lengths[0], some(-3, 6), old[0], &made); break;
    case 2: MPI_Type_create_hvector(count, lengths[0], offsets[0], old[0], &made); break;
    case 3: MPI_Type_indexed(count, lengths, indices, old[0], &made); break;
    case 4: MPI_Type_create_hindexed(count, lengths, offsets, old[0], &made); break;
    case 5: MPI_Type_create_indexed_block(count, lengths[0], indices, old[0], &made); break;
    case 6: MPI_Type_create_hindexed_block(count, lengths[0], offsets, old[0], &made); break;
    case 7: MPI_Type_create_struct(count, lengths, offsets, old, &made); break;
    case 8: MPI_Type_create_resized(old[0], offsets[0], 8 * some(1, 9), &made); break;
    default:
        MPI_Type_create_subarray(some(1, 2), sizes, lengths, indices,
                                 test_below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, old[0], &made);
    }
    /* clang-format on */
    for (int i = 0; i < MAX_BLOCKS; i++)
        MPI_Type_free(&old[i]);
    return made;
}

static void imported_datatypes_pack_alike(void **state) {
    (void)state;
    test_seed(2);
    for (int round = 0; round < 1500; round++) {
        MPI_Datatype datatype = random_datatype(1 + round % 3);
        const int count = some(0, 3);
        msv_layout *layout = msv_layout_from_mpi(datatype, count);
        assert_non_null(layout);
        MPI_Type_commit(&datatype);
        expect_same_packing(layout, datatype, count);
        msv_layout_free(layout);
        MPI_Type_free(&datatype);
    }
}

static void named_types_are_their_numbers(void **state) {
    (void)state;
    const struct {
        MPI_Datatype datatype;
        msv_type type;
        size_t count;
    } cases[] = {{MPI_REAL4, msv_type_of(float), 1},
                 {MPI_REAL8, msv_type_of(double), 1},
                 {MPI_INTEGER1, msv_type_of(int8_t), 1},
                 {MPI_INTEGER2, msv_type_of(int16_t), 1},
                 {MPI_INTEGER4, msv_type_of(int32_t), 1},
                 {MPI_INTEGER8, msv_type_of(int64_t), 1},
                 {MPI_COMPLEX8, msv_type_of(float _Complex), 1},
                 {MPI_COMPLEX16, msv_type_of(double _Complex), 1},
                 {MPI_LOGICAL, msv_type_of(MPI_Fint), 1},
                 {MPI_CHARACTER, msv_type_of(char), 1},
                 {MPI_CXX_BOOL, msv_type_of(bool), 1},
                 {MPI_CXX_FLOAT_COMPLEX, msv_type_of(float _Complex), 1},
                 {MPI_CXX_DOUBLE_COMPLEX, msv_type_of(double _Complex), 1},
                 {MPI_CXX_LONG_DOUBLE_COMPLEX, msv_type_of(long double _Complex), 1},
                 {MPI_2INT, msv_type_of(int), 2},
                 {MPI_2DOUBLE_PRECISION, msv_type_of(double), 2},
#ifdef __x86_64__
                 {MPI_REAL16, msv_type_of(__float128), 1},
#endif
                 {MPI_FLOAT_INT, msv_type_make(MSV_KIND_BYTES, 1), 8}};
    for (size_t i = 0; i < MSV_LENGTH(cases); i++) {
        msv_layout *layout = msv_layout_from_mpi(cases[i].datatype, 3);
        assert_non_null(layout);
        assert_int_equal(msv_facts(layout)->type.kind, cases[i].type.kind);
        assert_int_equal(msv_facts(layout)->type.size, cases[i].type.size);
        assert_int_equal(msv_layout_count(layout), 3 * cases[i].count);
        msv_layout_free(layout);
    }
}

static void counts_beyond_an_int_are_exported(void **state) {
    (void)state;
    const size_t many = ((size_t)5 << 30) + 3;
    msv_layout *layouts[] = {msv_layout_span(float, many), msv_layout_strided(float, many, 1, 2)};
    for (size_t i = 0; i < MSV_LENGTH(layouts); i++) {
        MPI_Datatype datatype = msv_layout_to_mpi(layouts[i]);
        MPI_Count size = 0;
        MPI_Count lower = 0;
        MPI_Count span = 0;
        MPI_Type_size_x(datatype, &size);
        MPI_Type_get_true_extent_x(datatype, &lower, &span);
        assert_int_equal(size, many * sizeof(float));
        assert_int_equal(span, msv_facts(layouts[i])->high);
        MPI_Type_free(&datatype);
        msv_layout_free(layouts[i]);
    }
}

static void expect_refusal(MPI_Datatype datatype, msv_code code, const char *text) {
    assert_null(msv_layout_from_mpi(datatype, 1));
    assert_int_equal(msv_thread_errors()->code, code);
    assert_non_null(strstr(msv_thread_errors()->text, text));
}

static void expect_import(MPI_Datatype datatype) {
    msv_layout *layout = msv_layout_from_mpi(datatype, 2);
    assert_non_null(layout);
    MPI_Type_commit(&datatype);
    expect_same_packing(layout, datatype, 2);
    msv_layout_free(layout);
    MPI_Type_free(&datatype);
}

static void block_cyclic_datatypes_pack_alike(void **state) {
    (void)state;
    test_seed(3);
    for (int round = 0; round < 1000; round++) {
        const int axes = some(1, 3);
        int sizes[3];
        int kinds[3];
        int blocks[3];
        int owners[3];
        int ranks = 1;
        for (int axis = 0; axis < axes; axis++) {
            kinds[axis] =
                (int[]){MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE}[some(0, 2)];
            sizes[axis] = some(1, 13);
            owners[axis] = kinds[axis] == MPI_DISTRIBUTE_NONE ? 1 : some(1, 3);
            const int fewest =
                kinds[axis] == MPI_DISTRIBUTE_BLOCK ? (sizes[axis] + owners[axis] - 1) / owners[axis] : 1;
            blocks[axis] = some(0, 1) ? MPI_DISTRIBUTE_DFLT_DARG : fewest + some(0, 3);
            ranks *= owners[axis];
        }
        MPI_Datatype datatype;
        MPI_Type_create_darray(ranks, some(0, ranks - 1), axes, sizes, kinds, blocks, owners,
                               some(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, MPI_INT, &datatype);
        expect_import(datatype);
    }
}

static void fortran_90_and_large_count_datatypes_pack_alike(void **state) {
    (void)state;
    MPI_Datatype real;
    MPI_Datatype made;
    MPI_Type_create_f90_real(12, MPI_UNDEFINED, &real);
    msv_layout *layout = msv_layout_from_mpi(real, 1);
    assert_true(msv_types_equal(msv_facts(layout)->type, msv_type_of(double)));
    msv_layout_free(layout);
    MPI_Type_vector(2, 1, 3, real, &made);
    expect_import(made);
#if MPI_VERSION >= 4
    const MPI_Count lengths[] = {2, 1};
    const MPI_Count places[] = {12, 4};
    MPI_Type_vector_c(2, 1, 3, MPI_INT, &made);
    expect_import(made);
    MPI_Type_create_hvector_c(2, 2, 20, MPI_INT, &made);
    expect_import(made);
    MPI_Type_indexed_c(2, lengths, places, MPI_INT, &made);
    expect_import(made);
    MPI_Type_create_struct_c(2, lengths, places, (MPI_Datatype[]){MPI_INT, MPI_SHORT}, &made);
    expect_import(made);
    MPI_Type_create_subarray_c(2, places, lengths, lengths, MPI_ORDER_FORTRAN, MPI_INT, &made);
    expect_import(made);
    MPI_Type_create_darray_c(4, 1, 2, places, (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK},
                             (int[]){5, MPI_DISTRIBUTE_DFLT_DARG}, (int[]){2, 2}, MPI_ORDER_C, MPI_INT,
                             &made);
    expect_import(made);
#endif
}

static void absolute_addresses_are_viewed_from_the_bottom(void **state) {
    (void)state;
    static int far = 7;
    const int near[] = {8, 9};
    MPI_Aint addresses[2];
    MPI_Get_address(near, &addresses[0]);
    MPI_Get_address(&far, &addresses[1]);
    for (int blocks = 1; blocks <= 2; blocks++) {
        MPI_Datatype datatype;
        MPI_Type_create_hindexed(blocks, (int[]){2, 1}, addresses, MPI_INT, &datatype);
        msv_layout *layout = msv_layout_from_mpi(datatype, 1);
        int packed[3] = {0};
        assert_int_equal(msv_pack(msv_view((char *)MPI_BOTTOM, layout), msv_span(packed, 3)).count,
                         1 + blocks);
        assert_memory_equal(packed, ((int[]){8, 9, blocks == 2 ? 7 : 0}), sizeof packed);
        msv_layout_free(layout);
        MPI_Type_free(&datatype);
    }
}

static void other_datatypes_are_refused(void **state) {
    (void)state;
    MPI_Datatype datatype;
    MPI_Type_contiguous(2, MPI_INT, &datatype);
    for (int level = 0; level < 200; level++) {
        MPI_Datatype inner = datatype;
        MPI_Type_contiguous(1, inner, &datatype);
        MPI_Type_free(&inner);
    }
    expect_refusal(datatype, MSV_ERR_TYPE, "128 constructors deep");
    MPI_Type_free(&datatype);
    expect_refusal(MPI_DATATYPE_NULL, MSV_ERR_ARGUMENT, "MPI_DATATYPE_NULL");
    assert_true(msv_layout_to_mpi(NULL) == MPI_DATATYPE_NULL);
}

static int start_mpi(void **state) {
    (void)state;
    msv_thread_errors()->mode = MSV_ERRORS_RETURN;
    expect_refusal(MPI_INT, MSV_ERR_STATE, "not been initialised");
    return MPI_Init(NULL, NULL);
}

static int end_mpi(void **state) {
    (void)state;
    return MPI_Finalize();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exported_layouts_pack_alike_and_come_back),
        cmocka_unit_test(imported_datatypes_pack_alike),
        cmocka_unit_test(named_types_are_their_numbers),
        cmocka_unit_test(counts_beyond_an_int_are_exported),
        cmocka_unit_test(block_cyclic_datatypes_pack_alike),
        cmocka_unit_test(fortran_90_and_large_count_datatypes_pack_alike),
        cmocka_unit_test(absolute_addresses_are_viewed_from_the_bottom),
        cmocka_unit_test(other_datatypes_are_refused),
    };
    return cmocka_run_group_tests(tests, start_mpi, end_mpi);
}
