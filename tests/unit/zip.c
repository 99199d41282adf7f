#include "pattern/io/zip.h"
#include "pattern/io/crc.h"
#include "support/test.h"

#define GIB ((size_t)1 << 30)

/* The end of an archive whose members are nowhere. */
typedef struct ending {
    char tail[MSV_ZIP_TAIL];
    size_t size;
    char *records;
} ending;

static const ending *write_ending(const msv_zip_entry *entries, size_t count, size_t offset) {
    static ending made;
    char written[8 * MSV_ZIP_WRITTEN];
    msv_zip_directory directory = {.offset = offset, .count = count};
    for (size_t i = 0; i < count; i++)
        directory.bytes += msv_zip_format_entry(written + directory.bytes, &entries[i]);
    const size_t bytes = directory.bytes + msv_zip_format_end(written + directory.bytes, &directory);
    made = (ending){.size = offset + bytes};
    made.records = memcpy(made.tail + MSV_ZIP_TAIL - bytes, written, bytes);
    return &made;
}

static void sizes_and_offsets_above_4_gib_are_read_back(void **state) {
    (void)state;
    const msv_zip_entry written[] = {
        {.name = {"a.npy", 5}, .bytes = UINT32_MAX, .checksum = 0xFFFFFFFF},
        {.name = {"b.npy", 5}, .offset = 5 * GIB, .bytes = 7000 * GIB, .checksum = 1}};
    const ending *end = write_ending(written, 2, 8000 * GIB);
    msv_problem problem = {""};
    msv_zip_directory directory;
    msv_zip_entry entries[2];
    assert_true(msv_zip_find_directory(end->tail, end->size, &directory, &problem));
    assert_true(directory.offset == 8000 * GIB && directory.count == 2);
    assert_true(msv_zip_parse_directory(end->records, &directory, entries, &problem));
    for (size_t i = 0; i < 2; i++) {
        char local[MSV_ZIP_WRITTEN];
        const size_t length = msv_zip_format_local(local, &written[i]);
        size_t start = 0;
        assert_true(msv_zip_locate(local, &entries[i], &directory, &start, &problem));
        assert_int_equal(start, written[i].offset + length);
        assert_int_equal(entries[i].bytes, written[i].bytes);
        assert_int_equal(entries[i].checksum, written[i].checksum);
    }
}

static void members_that_share_bytes_are_refused(void **state) {
    (void)state;
    const msv_zip_entry written[] = {{.name = {"a.npy", 5}, .bytes = GIB},
                                     {.name = {"b\n.npy", 6}, .bytes = GIB}};
    const ending *end = write_ending(written, 2, GIB + 1000);
    msv_problem problem = {""};
    msv_zip_directory directory;
    msv_zip_entry entries[2];
    assert_true(msv_zip_find_directory(end->tail, end->size, &directory, &problem));
    assert_false(msv_zip_parse_directory(end->records, &directory, entries, &problem));
    assert_string_equal(problem.text, "it is damaged: it has no room for its member \"b\\x0a\"");
}

static void a_directory_past_the_limit_is_refused_unread(void **state) {
    (void)state;
    static char tail[MSV_ZIP_TAIL];
    char end[MSV_ZIP_WRITTEN];
    msv_zip_directory directory = {.bytes = MSV_ZIP_MAX_DIRECTORY + 1, .count = 1};
    const size_t bytes = msv_zip_format_end(end, &directory);
    memcpy(tail + sizeof tail - bytes, end, bytes);
    msv_problem problem = {""};
    assert_false(msv_zip_find_directory(tail, directory.bytes + bytes, &directory, &problem));
    assert_non_null(strstr(problem.text, "the limit is"));
}

static void only_utf8_is_text(void **state) {
    (void)state;
    static const char *const good[] = {
        "a", "\x7f", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf", "\xf4\x8f\xbf\xbf"};
    static const char *const bad[] = {
        "\x80", "\xc1\xbf", "\xe0\x9f\xbf", "\xed\xa0\x80",        "\xf4\x90\x80\x80",
        "\xff", "\xe2\x82", "\xc3(",        "\xf8\x88\x80\x80\x80"};
    for (size_t i = 0; i < MSV_LENGTH(good); i++)
        assert_true(msv_name_is_text(msv_name_of(good[i])));
    for (size_t i = 0; i < MSV_LENGTH(bad); i++)
        assert_false(msv_name_is_text(msv_name_of(bad[i])));
    assert_false(msv_name_is_text((msv_name){"a\0b", 3}));
    assert_string_equal(msv_name_show("\xce\xb8\x1b\xc2\x9b\xff").text, "\xce\xb8\\x1b\\xc2\\x9b\\xff");
}

/* The check value of CRC-32. */
static void pieces_add_up_to_the_checksum_in_any_order(void **state) {
    (void)state;
    uint32_t checksum = 0;
    msv_crc_add(&(msv_crc_piece){&checksum, "6789", 4, 0});
    msv_crc_add(&(msv_crc_piece){&checksum, "12", 2, 7});
    msv_crc_add(&(msv_crc_piece){&checksum, "", 0, 4});
    msv_crc_add(&(msv_crc_piece){&checksum, "345", 3, 4});
    assert_int_equal(checksum, 0xCBF43926);
}

static void a_thread_gives_the_same_checksum(void **state) {
    (void)state;
    static char data[1 << 20];
    test_fill(data, sizeof data, 1);
    uint32_t checksum = 0;
    msv_crc_piece piece = {&checksum, data, sizeof data, 5 * GIB};
    pthread_t thread;
    assert_false(msv_crc_start(&piece, 1 << 20, &thread));
    assert_true(msv_crc_start(&piece, 0, &thread));
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_not_equal(checksum, 0);
    msv_crc_add(&piece);
    assert_int_equal(checksum, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_and_offsets_above_4_gib_are_read_back),
                                       cmocka_unit_test(members_that_share_bytes_are_refused),
                                       cmocka_unit_test(a_directory_past_the_limit_is_refused_unread),
                                       cmocka_unit_test(only_utf8_is_text),
                                       cmocka_unit_test(pieces_add_up_to_the_checksum_in_any_order),
                                       cmocka_unit_test(a_thread_gives_the_same_checksum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
