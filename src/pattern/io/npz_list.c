/* Listing the members of a .npz file. */
#include "base/memory.h"
#include "pattern/io/archive.h"

#include <missive/npz.h>

/* A member that cannot be loaded does not keep the others from being listed. */
static void fill_entry(msv_io_task *task, const msv_archive *archive, const msv_zip_entry *found,
                       msv_npz_entry *entry) {
    const msv_name name = msv_name_stem(found->name);
    msv_stored stored;
    entry->info.error = MSV_ERR_FILE;
    if (name.length == 0 || name.length > MSV_NPZ_MAX_NAME || !msv_name_is_text(name)) {
        msv_text_append(entry->name, sizeof entry->name, "%s", msv_name_escape(name).text);
        return;
    }
    memcpy(entry->name, name.text, name.length);
    if (msv_archive_read_header(task, archive, found, &stored, NULL))
        entry->info = msv_stored_info(&stored.header);
    task->problem.text[0] = '\0';
}

static void list(msv_io_task *task, msv_target *target) {
    msv_archive archive = {0};
    if (msv_io_is_first(task))
        (void)msv_archive_open(task, &archive);
    size_t count = archive.directory.count;
    msv_npz_entry *entries = NULL;
    if (msv_io_agree(task)) {
        msv_io_broadcast(task, &count, sizeof count);
        entries = msv_allocate_zeroed(count, sizeof *entries);
        if (!entries)
            msv_call_out_of_memory(&task->call, count * sizeof *entries);
    }
    const size_t bytes = count * sizeof *entries;
    if (entries && !task->call.error && msv_target_fit(&task->call, target, bytes))
        for (size_t i = 0; i < archive.directory.count && !task->call.error; i++)
            fill_entry(task, &archive, &archive.entries[i], &entries[i]);
    msv_archive_close(&archive);
    if (msv_io_synchronize(task))
        msv_io_broadcast(task, entries, bytes);
    if (msv_io_synchronize(task) && entries) {
        msv_region_write(&target->region, 0, entries, bytes);
        target->region.bytes = bytes;
    } else {
        msv_target_restore(target);
    }
    msv_free(entries);
}

msv_status msv_npz_list_at(msv_comm *comm, msv_buffer entries, const char *path, const msv_options *options,
                           msv_site site) {
    msv_io_task task = {0};
    if (!msv_call_enter(&task.call, comm, "msv_npz_list", MSV_SITE(options, site)))
        return msv_call_refused();
    const msv_type type = msv_type_of(msv_npz_entry);
    msv_target target = {0};
    if (msv_target_resolve(&task.call, "the list", &entries, &target))
        (void)msv_check_types(&task.call, type, target.region.type);
    if (msv_io_begin(&task, NULL, path))
        list(&task, &target);
    return msv_io_finish(&task, "read", msv_status_of(target.region.bytes, type));
}
