/* The format is PKWARE's APPNOTE.TXT, section 4.3. All numbers are little-endian. */
#include "pattern/io/zip.h"

#include <string.h>

/* The signatures, and the lengths of the records before any name. */
static const char local_mark[] = "PK\3\4", entry_mark[] = "PK\1\2", end_mark[] = "PK\5\6",
                  end64_mark[] = "PK\6\6", locator_mark[] = "PK\6\7";
enum { MARK = 4, ENTRY = 46, END = 22, END64 = 56, LOCATOR = 20 };

enum {
    STORED = 0,
    ENCRYPTED = 1,     /* a flag */
    IS_UTF8 = 1 << 11, /* another */
    ZIP64_FIELD = 1,   /* the extra field that holds what does not fit in 32 bits */
    VERSION = 45,      /* the first with Zip64 */
    BY_UNIX = 3 << 8,
    FIRST_DAY = 1 << 5 | 1, /* of 1980. A fixed date lets equal states give equal files. */
    PLAIN_FILE = 0100644
};

/* ---- Reading ---- */

static size_t get(const char *at, size_t bytes) {
    size_t value = 0;
    while (bytes-- > 0)
        value = value << 8 | (unsigned char)at[bytes];
    return value;
}

static bool has_mark(const char *at, const char *mark) {
    return memcmp(at, mark, MARK) == 0;
}

/* The end record is followed only by its comment, which may itself hold the signature. */
static const char *find_end(const char *tail, size_t bytes) {
    for (size_t after = END; after <= bytes; after++) {
        const char *end = tail + bytes - after;
        if (has_mark(end, end_mark) && get(end + 20, 2) == after - END)
            return end;
    }
    return NULL;
}

bool msv_zip_find_directory(const char *tail, size_t size, msv_zip_directory *directory,
                            msv_problem *problem) {
    if (size == 0)
        return msv_problem_set(problem, "it is empty");
    const size_t bytes = msv_min_size(size, MSV_ZIP_TAIL);
    const char *end = find_end(tail, bytes);
    if (!end)
        return msv_problem_set(problem,
                               "it is truncated, or not a .npz file: it does not end as a ZIP archive");
    bool has_volumes = get(end + 4, 4) != 0;
    *directory = (msv_zip_directory){get(end + 16, 4), get(end + 12, 4), get(end + 10, 2)};
    if (end - tail >= END64 + LOCATOR && has_mark(end - LOCATOR, locator_mark) &&
        has_mark(end - LOCATOR - END64, end64_mark)) {
        end -= LOCATOR + END64;
        has_volumes = get(end + 16, 8) != 0;
        *directory = (msv_zip_directory){get(end + 48, 8), get(end + 40, 8), get(end + 32, 8)};
    }
    if (has_volumes)
        return msv_problem_set(problem, "it is one volume of a split archive");
    const size_t before = size - (size_t)(tail + bytes - end);
    if (directory->bytes > before || directory->offset != before - directory->bytes ||
        directory->count > directory->bytes / ENTRY)
        return msv_problem_set(problem, "it is damaged: its directory is not where its end record says");
    return directory->bytes <= MSV_ZIP_MAX_DIRECTORY ||
           msv_problem_set(problem, "its directory has %zu bytes, and the limit is %d", directory->bytes,
                           MSV_ZIP_MAX_DIRECTORY);
}

/* The Zip64 field has those of the entry's numbers that are all ones, in this order. */
static bool widen(msv_zip_entry *entry, const char *extra, size_t bytes) {
    size_t *const numbers[] = {&entry->unpacked, &entry->bytes, &entry->offset};
    while (bytes >= 4) {
        const size_t length = get(extra + 2, 2);
        if (length > bytes - 4)
            return false;
        for (size_t i = 0, used = 0; get(extra, 2) == ZIP64_FIELD && i < MSV_LENGTH(numbers); i++) {
            if (*numbers[i] != UINT32_MAX)
                continue;
            if (length - used < 8)
                return false;
            *numbers[i] = get(extra + 4 + used, 8);
            used += 8;
        }
        extra += 4 + length;
        bytes -= 4 + length;
    }
    return true;
}

/* Gives the record's length, or 0 if it is damaged. */
static size_t parse_entry(const char *record, size_t available, msv_zip_entry *entry) {
    if (available < ENTRY || !has_mark(record, entry_mark))
        return 0;
    *entry = (msv_zip_entry){.name = {record + ENTRY, get(record + 28, 2)},
                             .offset = get(record + 42, 4),
                             .bytes = get(record + 20, 4),
                             .unpacked = get(record + 24, 4),
                             .checksum = (uint32_t)get(record + 16, 4),
                             .method = (uint16_t)get(record + 10, 2),
                             .flags = (uint16_t)get(record + 8, 2)};
    const size_t extra = get(record + 30, 2);
    const size_t length = ENTRY + entry->name.length + extra + get(record + 32, 2);
    return length <= available && widen(entry, record + ENTRY + entry->name.length, extra) ? length : 0;
}

/* Members that shared their bytes could make a small file cost any time, so together they must fit. */
bool msv_zip_parse_directory(const char *records, const msv_zip_directory *directory, msv_zip_entry *entries,
                             msv_problem *problem) {
    size_t used = 0;
    size_t room = directory->offset;
    for (size_t i = 0; i < directory->count; i++) {
        msv_zip_entry *entry = &entries[i];
        const size_t length = parse_entry(records + used, directory->bytes - used, entry);
        if (!length)
            return msv_problem_set(problem, "it is damaged: entry %zu of its directory makes no sense",
                                   i + 1);
        const size_t header = MSV_ZIP_LOCAL + entry->name.length;
        if (header > room || entry->bytes > room - header ||
            entry->offset > directory->offset - header - entry->bytes)
            return msv_problem_set(problem, "it is damaged: it has no room for its member \"%s\"",
                                   msv_name_escape(msv_name_stem(entry->name)).text);
        room -= header + entry->bytes;
        used += length;
    }
    return used == directory->bytes ||
           msv_problem_set(problem, "it is damaged: its directory has more than %zu entries",
                           directory->count);
}

bool msv_zip_locate(const char *local, const msv_zip_entry *entry, const msv_zip_directory *directory,
                    size_t *start, msv_problem *problem) {
    if (entry->flags & ENCRYPTED)
        return msv_problem_set(problem, "it is encrypted");
    if (entry->method != STORED)
        return msv_problem_set(problem,
                               "it is compressed, as by numpy.savez_compressed, and so cannot be read "
                               "in parallel: save it with numpy.savez");
    *start = entry->offset + MSV_ZIP_LOCAL + entry->name.length + get(local + 28, 2);
    return (has_mark(local, local_mark) && get(local + 26, 2) == entry->name.length &&
            memcmp(local + MSV_ZIP_LOCAL, entry->name.text, entry->name.length) == 0 &&
            entry->unpacked == entry->bytes && *start <= directory->offset - entry->bytes) ||
           msv_problem_set(problem, "it is damaged: its local header does not match the directory");
}

/* ---- Writing ---- */

static char *put(char *at, size_t bytes, size_t value) {
    for (size_t i = 0; i < bytes; i++)
        at[i] = (char)(value >> 8 * i);
    return at + bytes;
}

static char *put_text(char *at, const char *text, size_t length) {
    return (char *)memcpy(at, text, length) + length;
}

/* What a local header and an entry share. The Zip64 field will hold so many `numbers`. */
static char *put_facts(char *at, const msv_zip_entry *entry, size_t numbers) {
    at = put(at, 2, VERSION);
    at = put(at, 2, IS_UTF8);
    at = put(at, 2, STORED);
    at = put(at, 2, 0); /* midnight */
    at = put(at, 2, FIRST_DAY);
    at = put(at, 4, entry->checksum);
    at = put(at, 8, UINT64_MAX); /* both sizes */
    at = put(at, 2, entry->name.length);
    return put(at, 2, 4 + 8 * numbers);
}

static char *put_name_and_sizes(char *at, const msv_zip_entry *entry, size_t numbers) {
    at = put_text(at, entry->name.text, entry->name.length);
    at = put(at, 2, ZIP64_FIELD);
    at = put(at, 2, 8 * numbers);
    at = put(at, 8, entry->bytes);
    return put(at, 8, entry->bytes);
}

size_t msv_zip_format_local(char record[MSV_ZIP_WRITTEN], const msv_zip_entry *entry) {
    char *at = put_text(record, local_mark, MARK);
    at = put_facts(at, entry, 2);
    return (size_t)(put_name_and_sizes(at, entry, 2) - record);
}

size_t msv_zip_format_entry(char record[MSV_ZIP_WRITTEN], const msv_zip_entry *entry) {
    char *at = put_text(record, entry_mark, MARK);
    at = put(at, 2, BY_UNIX | VERSION);
    at = put_facts(at, entry, 3);
    at = put(at, 6, 0); /* no comment, the first volume, and not text */
    at = put(at, 4, (size_t)PLAIN_FILE << 16);
    at = put(at, 4, UINT32_MAX); /* the offset */
    at = put_name_and_sizes(at, entry, 3);
    return (size_t)(put(at, 8, entry->offset) - record);
}

static char *put_end64(char *at, const msv_zip_directory *directory) {
    at = put_text(at, end64_mark, MARK);
    at = put(at, 8, END64 - 12); /* what follows this number */
    at = put(at, 2, BY_UNIX | VERSION);
    at = put(at, 2, VERSION);
    at = put(at, 8, 0);                /* the first volume has the end, and the directory */
    at = put(at, 8, directory->count); /* in this volume */
    at = put(at, 8, directory->count);
    at = put(at, 8, directory->bytes);
    at = put(at, 8, directory->offset);

    at = put_text(at, locator_mark, MARK);
    at = put(at, 4, 0);
    at = put(at, 8, directory->offset + directory->bytes);
    return put(at, 4, 1); /* volumes */
}

/* numpy.load knows an empty archive by the plain end record at its start. */
size_t msv_zip_format_end(char record[MSV_ZIP_WRITTEN], const msv_zip_directory *directory) {
    char *at = directory->count ? put_end64(record, directory) : record;
    at = put_text(at, end_mark, MARK);
    at = put(at, 4, 0);
    at = put(at, 2, msv_min_size(directory->count, UINT16_MAX));
    at = put(at, 2, msv_min_size(directory->count, UINT16_MAX));
    at = put(at, 4, directory->bytes);
    at = put(at, 4, msv_min_size(directory->offset, UINT32_MAX));
    return (size_t)(put(at, 2, 0) - record); /* no comment */
}
