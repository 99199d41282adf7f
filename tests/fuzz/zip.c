/* The libFuzzer target of the parser of .npz archives. */
#include "pattern/io/zip.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition) {
    if (!condition)
        abort();
}

/* Each read gets a block of its own, so that the sanitizer sees a step beyond it. */
static char *read_at(const uint8_t *file, size_t size, size_t offset, size_t bytes) {
    require(offset <= size && bytes <= size - offset);
    char *block = malloc(bytes ? bytes : 1);
    require(block);
    return memcpy(block, file + offset, bytes);
}

static void require_printable(const char *text) {
    require(msv_name_is_text(msv_name_of(text)));
    for (; *text; text++)
        require((unsigned char)*text >= ' ' && *text != 0x7F);
}

static bool judge(bool accepted, const msv_problem *problem) {
    require(accepted == !problem->text[0]);
    require_printable(problem->text);
    return accepted;
}

/* A member that is accepted lies before the directory, and its entry survives being written again. */
static void examine(const uint8_t *file, size_t size, const msv_zip_directory *directory,
                    const msv_zip_entry *entry) {
    require_printable(msv_name_escape(entry->name).text);
    msv_problem problem = {""};
    size_t start = 0;
    char *local = read_at(file, size, entry->offset, MSV_ZIP_LOCAL + entry->name.length);
    const bool accepted = judge(msv_zip_locate(local, entry, directory, &start, &problem), &problem);
    free(local);
    if (!accepted)
        return;
    require(start > entry->offset && start <= directory->offset && entry->bytes <= directory->offset - start);
    if (entry->name.length > 255)
        return;
    char record[MSV_ZIP_WRITTEN];
    const msv_zip_directory one = {directory->offset, msv_zip_format_entry(record, entry), 1};
    msv_zip_entry again;
    require(msv_zip_parse_directory(record, &one, &again, &problem));
    require(msv_name_compare(again.name, entry->name) == 0 && again.offset == entry->offset &&
            again.bytes == entry->bytes && again.checksum == entry->checksum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    msv_problem problem = {""};
    msv_zip_directory directory;
    const size_t tail_bytes = msv_min_size(size, MSV_ZIP_TAIL);
    char *tail = read_at(data, size, size - tail_bytes, tail_bytes);
    const bool is_found = judge(msv_zip_find_directory(tail, size, &directory, &problem), &problem);
    free(tail);
    if (!is_found)
        return 0;
    require(directory.count <= size);
    char *records = read_at(data, size, directory.offset, directory.bytes);
    msv_zip_entry *entries = calloc(directory.count + 1, sizeof *entries);
    require(entries);
    if (judge(msv_zip_parse_directory(records, &directory, entries, &problem), &problem))
        for (size_t i = 0; i < directory.count; i++)
            examine(data, size, &directory, &entries[i]);
    free(entries);
    free(records);
    return 0;
}
