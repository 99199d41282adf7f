/* Saving a .npz file. All ranks work out where everything will lie, and write the members one after the
 * other. A member's local header holds its checksum, so the first rank adds all ZIP records at the end. */
#include "base/memory.h"
#include "ops/coll/steps.h"
#include "pattern/io/crc.h"
#include "pattern/io/member.h"
#include "pattern/io/zip.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert((size_t)MSV_NPZ_MAX_MEMBERS *MSV_ZIP_WRITTEN <= MSV_ZIP_MAX_DIRECTORY,
               "what is saved must load");

/* ---- Names ---- */

static int compare_names(const void *a, const void *b) {
    return msv_name_compare(*(const msv_name *)a, *(const msv_name *)b);
}

/* Asked for "a.npy", numpy.load would give the member "a". */
static bool check_names(msv_io_task *task, msv_member_list list) {
    msv_call *call = &task->call;
    msv_name *names = msv_allocate(list.count, sizeof *names);
    if (!names) {
        msv_call_out_of_memory(call, list.count * sizeof *names);
        return msv_io_synchronize(task);
    }
    for (size_t i = 0; i < list.count; i++)
        names[i] = msv_name_of(list.members[i].name);
    qsort(names, list.count, sizeof *names, compare_names);
    for (size_t i = 1; i < list.count && !call->error; i++) {
        const msv_name stem = msv_name_stem(names[i]);
        if (msv_name_compare(names[i - 1], names[i]) == 0)
            msv_call_fail(call, MSV_ERR_ARGUMENT, "two members are named \"%s\"",
                          msv_name_escape(names[i]).text);
        else if (bsearch(&stem, names, i, sizeof *names, compare_names))
            msv_call_fail(call, MSV_ERR_ARGUMENT, "NumPy cannot tell the members \"%s\" and \"%s\" apart",
                          msv_name_escape(stem).text, msv_name_escape(names[i]).text);
    }
    msv_free(names);
    return msv_io_synchronize(task);
}

/* ---- Shapes ---- */

/* A row of numbers becomes a last axis. `dims` is 1, or 0 to leave out the count. */
static msv_npy_header header_of(msv_type type, int dims, size_t count) {
    const msv_type number = msv_innermost_number(type);
    size_t shape[2] = {count};
    if (number.kind != type.kind)
        shape[dims++] = type.size / number.size;
    return msv_stored_header(number, dims, shape);
}

/* Padding may differ where values do not, so structs and long doubles are not compared. */
static uint32_t checksum_of(const msv_region *region) {
    const msv_type number = msv_innermost_number(region->type);
    const msv_scalar_id scalar = msv_scalar_of(number);
    if (scalar == MSV_NOT_SCALAR || scalar == MSV_LONG_DOUBLE || scalar == MSV_LONG_DOUBLE_COMPLEX)
        return 0;
    uint32_t checksum = 0;
    char piece[16 << 10];
    for (size_t done = 0; done < region->bytes; done += sizeof piece) {
        const size_t bytes = msv_min_size(region->bytes - done, sizeof piece);
        msv_region_read(region, done, piece, bytes);
        msv_crc_add(&(msv_crc_piece){&checksum, piece, bytes, region->bytes - done - bytes});
    }
    return checksum;
}

/* Only the first rank's value is saved, so another's that differed would be lost. */
static void shape_value(msv_io_task *task, msv_io_member *member) {
    const msv_region *region = &member->region;
    const size_t count = msv_elements_in(region->bytes, region->type);
    msv_call_caption(&task->call, &task->caption, "%s, a value of %s with the checksum %08" PRIx32,
                     msv_member_name(member->given).text, msv_amount_name(region->bytes, region->type).text,
                     checksum_of(region));
    member->stored.header =
        header_of(region->type, count != 1 || msv_buffer_is_vector(&member->given->data), count);
}

static void shape_parts(msv_io_task *task, msv_io_member *member) {
    const size_t count = msv_elements_in(member->region.bytes, member->region.type);
    member->cuts = msv_members_allgather(task, &count, 1);
    if (!member->cuts)
        return;
    const int ranks = task->call.comm->size;
    size_t total = 0;
    for (int rank = 0; rank < ranks; rank++) {
        total += member->cuts[rank];
        member->cuts[rank] = total - member->cuts[rank];
    }
    member->cuts[ranks] = total;
    member->stored.header = header_of(member->region.type, 1, total);
}

/* The header is the first rank's, since types that match may still be written differently. */
static bool shape(msv_io_task *task, msv_io_member *member) {
    msv_darray *array = member->given->array;
    if (member->given->spread == MSV_NPZ_ARRAY)
        member->stored.header = msv_stored_header(array->type, array->dims, array->shape);
    else if (member->given->spread == MSV_NPZ_VALUE)
        shape_value(task, member);
    else
        shape_parts(task, member);
    if (msv_io_synchronize(task))
        msv_io_broadcast(task, &member->stored.header, sizeof member->stored.header);
    return !task->stopped;
}

/* ---- The file ---- */

typedef struct records {
    char local[MSV_ZIP_WRITTEN], entry[MSV_ZIP_WRITTEN];
    size_t local_bytes, entry_bytes;
} records;

static records records_of(const msv_io_member *member, size_t offset) {
    char name[MSV_NPZ_MAX_NAME + sizeof MSV_NAME_SUFFIX];
    (void)snprintf(name, sizeof name, "%s" MSV_NAME_SUFFIX, member->given->name);
    const msv_zip_entry entry = {.name = msv_name_of(name),
                                 .offset = offset,
                                 .bytes = msv_stored_bytes(&member->stored.header),
                                 .checksum = member->checksum};
    records made;
    made.local_bytes = msv_zip_format_local(made.local, &entry);
    made.entry_bytes = msv_zip_format_entry(made.entry, &entry);
    return made;
}

static size_t end_of(const msv_io_member *member) {
    return member->stored.start + msv_stored_bytes(&member->stored.header);
}

static bool lay_out(msv_io_task *task, msv_io_member *members, msv_zip_directory *directory) {
    for (size_t i = 0; i < directory->count && shape(task, &members[i]); i++) {
        const records made = records_of(&members[i], directory->offset);
        members[i].stored.start = directory->offset + made.local_bytes;
        directory->offset = end_of(&members[i]);
        directory->bytes += made.entry_bytes;
    }
    return msv_io_synchronize(task);
}

static size_t size_of(const msv_zip_directory *directory) {
    char end[MSV_ZIP_WRITTEN];
    return directory->offset + directory->bytes + msv_zip_format_end(end, directory);
}

static void write_member(msv_io_task *task, msv_io_member *member) {
    msv_member_array opened;
    if (msv_member_open(task, member, &opened) && opened.packed.data)
        msv_region_read(&member->region, 0, opened.packed.data, member->region.bytes);
    if (msv_io_synchronize(task))
        msv_stored_write(task, &member->stored, opened.array, opened.tile, &member->checksum);
    msv_free(opened.packed.data);
    if (msv_io_agree(task))
        (void)msv_reduce_run(&task->call, MSV_ALLREDUCE, msv_one(member->checksum), msv_one(member->checksum),
                             MSV_BXOR, NULL);
}

static void write_records(msv_io_task *task, const msv_io_member *members,
                          const msv_zip_directory *directory) {
    size_t next_local = 0;
    size_t next_entry = directory->offset;
    for (size_t i = 0; i < directory->count; i++) {
        const records made = records_of(&members[i], next_local);
        (void)msv_io_write(task, next_local, made.local, made.local_bytes);
        (void)msv_io_write(task, next_entry, made.entry, made.entry_bytes);
        next_local = end_of(&members[i]);
        next_entry += made.entry_bytes;
    }
    char end[MSV_ZIP_WRITTEN];
    (void)msv_io_write(task, next_entry, end, msv_zip_format_end(end, directory));
}

msv_status msv_npz_save_at(msv_comm *comm, msv_member_list members, const char *path,
                           const msv_options *options, msv_site site) {
    msv_io_task task = {0};
    if (!msv_call_enter(&task.call, comm, "msv_npz_save", MSV_SITE(options, site)))
        return msv_call_refused();
    msv_io_member *all = NULL;
    msv_zip_directory directory = {.count = members.count};
    msv_status status = {0};
    if (msv_members_begin(&task, members, path, false, &all) && check_names(&task, members) &&
        lay_out(&task, all, &directory) && msv_io_create(&task, size_of(&directory))) {
        for (size_t i = 0; i < members.count && !task.stopped; i++)
            write_member(&task, &all[i]);
        if (msv_io_is_first(&task) && !task.stopped)
            write_records(&task, all, &directory);
        status = msv_members_status(all, members.count);
    }
    msv_io_commit(&task);
    msv_members_free(all, members.count);
    return msv_io_finish(&task, "save", status);
}
