#include "pattern/io/archive.h"

#include "base/memory.h"

#include <stdlib.h>

static bool check_not_npy(msv_io_task *task) {
    char prefix[MSV_NPY_PREFIX];
    size_t length = msv_min_size(task->file.size, sizeof prefix);
    return msv_io_read(task, 0, prefix, length) &&
           (!msv_npy_length(prefix, length, &length, &(msv_problem){""}) ||
            msv_problem_set(&task->problem, "it is a .npy file, for msv_npy_load, and not a .npz file"));
}

bool msv_archive_open(msv_io_task *task, msv_archive *archive) {
    *archive = (msv_archive){0};
    if (!msv_io_open(task) || !check_not_npy(task))
        return false;
    msv_zip_directory *directory = &archive->directory;
    const size_t size = task->file.size;
    const size_t tail_bytes = msv_min_size(size, MSV_ZIP_TAIL);
    char *tail = msv_io_read_new(task, size - tail_bytes, tail_bytes);
    const bool is_found = tail && msv_zip_find_directory(tail, size, directory, &task->problem);
    msv_free(tail);
    if (!is_found)
        return false;
    archive->entries = msv_allocate(directory->count, sizeof *archive->entries);
    if (!archive->entries)
        return msv_call_out_of_memory(&task->call, directory->count * sizeof *archive->entries);
    archive->records = msv_io_read_new(task, directory->offset, directory->bytes);
    return archive->records &&
           msv_zip_parse_directory(archive->records, directory, archive->entries, &task->problem);
}

void msv_archive_close(msv_archive *archive) {
    msv_free(archive->records);
    msv_free(archive->entries);
}

/* Entries of one name stay in the order of the directory. */
static int compare_entries(const void *a, const void *b) {
    const msv_name first = ((const msv_zip_entry *)a)->name;
    const msv_name second = ((const msv_zip_entry *)b)->name;
    const int order = msv_name_compare(msv_name_stem(first), msv_name_stem(second));
    return order ? order : (first.text > second.text) - (first.text < second.text);
}

void msv_archive_sort(msv_archive *archive) {
    qsort(archive->entries, archive->directory.count, sizeof *archive->entries, compare_entries);
}

static void report_missing(msv_io_task *task, const msv_archive *archive) {
    enum { MAX_LISTED = 200 };
    const size_t count = archive->directory.count;
    msv_problem names = {""};
    size_t listed = 0;
    for (; listed < count && strlen(names.text) < MAX_LISTED; listed++)
        msv_text_append(names.text, sizeof names.text, "%s\"%s\"", listed ? ", " : "",
                        msv_name_escape(msv_name_stem(archive->entries[listed].name)).text);
    msv_problem_set(&task->problem, "it is not in the file, which has %s%s",
                    count ? names.text : "no members", listed < count ? " and more" : "");
}

/* Of several entries with one name the last counts, as it does for NumPy. */
const msv_zip_entry *msv_archive_find(msv_io_task *task, const msv_archive *archive, const char *name) {
    const msv_name wanted = msv_name_of(name);
    size_t after = 0;
    for (size_t end = archive->directory.count; after < end;) {
        const size_t middle = after + (end - after) / 2;
        if (msv_name_compare(msv_name_stem(archive->entries[middle].name), wanted) > 0)
            end = middle;
        else
            after = middle + 1;
    }
    if (after && msv_name_compare(msv_name_stem(archive->entries[after - 1].name), wanted) == 0)
        return &archive->entries[after - 1];
    report_missing(task, archive);
    return NULL;
}

bool msv_archive_read_header(msv_io_task *task, const msv_archive *archive, const msv_zip_entry *entry,
                             msv_stored *stored, uint32_t *checksum) {
    const msv_npy_header *header = &stored->header;
    char *local = msv_io_read_new(task, entry->offset, MSV_ZIP_LOCAL + entry->name.length);
    const bool is_located =
        local && msv_zip_locate(local, entry, &archive->directory, &stored->start, &task->problem);
    msv_free(local);
    return is_located && msv_stored_find(task, stored, entry->bytes, checksum) &&
           (msv_stored_bytes(header) == entry->bytes ||
            msv_problem_set(&task->problem, "it is damaged: it has %zu bytes, but %s of %s take %zu",
                            entry->bytes, msv_sizes_name(header->shape, header->dims).text,
                            msv_type_name(header->type).text, msv_stored_bytes(header)));
}
