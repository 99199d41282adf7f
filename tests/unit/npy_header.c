#include "pattern/io/npy_header.h"

#include "support/test.h"

#include <stdio.h>
#include <string.h>

static msv_npy_header header;
static msv_problem problem;

static bool parse_bytes(const char *bytes, size_t count) {
    problem.text[0] = '\0';
    return msv_npy_parse(bytes, count, &header, &problem);
}

static bool parse(const char *dictionary) {
    char file[1024];
    const size_t length = strlen(dictionary);
    const int bytes = snprintf(file, sizeof file, "\x93NUMPY\1%c%c%c%s", 0, (int)(length & 255),
                               (int)(length >> 8), dictionary);
    return parse_bytes(file, (size_t)bytes);
}

static bool parse_type(const char *descr) {
    char dictionary[900];
    (void)snprintf(dictionary, sizeof dictionary, "{'descr': %s, 'fortran_order': False, 'shape': (2,)}",
                   descr);
    return parse(dictionary);
}

#define assert_refused(parsed, cause) \
    (assert_false(parsed), assert_string_equal(strstr(problem.text, cause) ? cause : problem.text, cause))

static void takes_any_spelling_of_the_dictionary(void **state) {
    (void)state;
    assert_true(parse(" {\"shape\":(3L,4L),\r\n\t\"fortran_order\" : True , \"descr\":\"=u2\"}  \n"));
    assert_true(header.fortran && header.dims == 2 && header.shape[0] == 3 && header.shape[1] == 4);
    assert_true(header.type.kind == MSV_KIND_UNSIGNED && header.type.size == 2 && header.swap == 0);
    assert_int_equal(header.bytes, 24);
    assert_true(parse_type("[(('it\\'s', 'a'), '|u1', (2, 3)), ('', '|V2'), ('b', [('c', '=U2')], (2,))]"));
    assert_true(header.type.kind == MSV_KIND_OPAQUE && header.type.size == 24);
    assert_true(parse_type("[(([1, {2: ')'}], 'a',), ('=f4', 2), 3), ('b', ('|u1', (2,),), (),)]"));
    assert_int_equal(header.type.size, 26);
}

static void reads_what_it_writes_and_no_part_of_it(void **state) {
    (void)state;
    const size_t shape[MSV_MOST_DIMS] = {7, 0, 1, 123456789, 2, 3, 4, 5};
    for (int dims = 1; dims <= MSV_MOST_DIMS; dims++) {
        char text[MSV_NPY_WRITTEN];
        const size_t length = msv_npy_format(text, msv_type_of(float), dims, shape);
        for (size_t part = 1; part < length; part++)
            assert_refused(parse_bytes(text, part), "truncated");
        assert_true(parse_bytes(text, length));
        assert_true(length % 64 == 0 && header.offset == length && header.dims == dims);
        assert_memory_equal(header.shape, shape, (size_t)dims * sizeof *shape);
    }
}

static void names_what_is_wrong(void **state) {
    (void)state;
    assert_refused(parse_bytes("", 0), "empty");
    assert_refused(parse_bytes("PK\3\4 and so on", 14), "numpy.savez");
    assert_refused(parse_bytes("1.0, 2.0, 3.0\n", 14), "not a .npy file");
    assert_refused(parse_bytes("\x93NUMPY\4\0\0\0\0\0", 12), "version is 4.0");
    assert_refused(parse_bytes("\x93NUMPY\2\0\xff\xff\xff\xff", 12), "4294967295 bytes");
    assert_refused(parse("{'descr': '<f8', 'shape': (2,)}"), "no 'fortran_order'");
    assert_refused(parse("{'shape': (2,), 'shape': (3,)}"), "one each");
    assert_refused(parse("{'shape': (-2,)}"), "a number of 0 or more should stand at byte 21");
    assert_refused(parse("{'shape': (1,1,1,1,1,1,1,1,1)}"), "more than 8 axes");
    assert_refused(parse("{'shape': (18446744073709551617,)}"), "too large");
    assert_refused(parse("{'descr': '<f8', 'fortran_order': False, 'shape': (4294967296, 4294967296)}"),
                   "too large");
    assert_refused(parse("{'descr': '<f8', 'fortran_order': False, 'shape': ()} more"), "the end");
    assert_refused(parse_type("'|O'"), "pickled");
    assert_refused(parse_type("'<q\0338'"), "'<q?8' is not");
    assert_refused(parse_type("'|V0'"), "0 bytes each");
    assert_refused(parse_type("[('a', '<f8'), ('b', '>f8')]"), "other byte order");
    assert_refused(parse_type("[('a', ('>f8', (2,)), (3,))]"), "other byte order");
    assert_refused(parse_type("[('a', ('<f8', {'unit': 'm'}))]"), "metadata");
    assert_refused(parse_type("[((1), '<f8')]"), "',' should stand");
    assert_refused(parse_type("[('a', ('<f8', (4294967296,)), (4294967296,))]"), "too large");
    char deep[800] = "";
    for (size_t level = 0; level <= MSV_NPY_MAX_DEPTH; level++)
        memcpy(deep + 6 * level, "[('a',", 7);
    assert_refused(parse_type(deep), "nested more than 32");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(takes_any_spelling_of_the_dictionary),
                                       cmocka_unit_test(reads_what_it_writes_and_no_part_of_it),
                                       cmocka_unit_test(names_what_is_wrong)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
