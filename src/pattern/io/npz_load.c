/* Loading from a .npz file. Memory is bounded and a checksum covers a whole member, so the members are read
 * twice: once to check them all, and only then into the program's buffers. */
#include "base/memory.h"
#include "ops/coll/steps.h"
#include "pattern/io/archive.h"
#include "pattern/io/member.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Destinations ---- */

/* Memory that a member names. */
typedef struct reach {
    uintptr_t low, high;
    const msv_npz_member *member;
    bool moves; /* it is a vector, or a vector's storage */
} reach;

static int compare_reaches(const void *a, const void *b) {
    const uintptr_t first = ((const reach *)a)->low;
    const uintptr_t second = ((const reach *)b)->low;
    return (first > second) - (first < second);
}

static size_t list_reaches(const msv_io_member *member, reach *reaches) {
    const msv_buffer *data = &member->given->data;
    const msv_region *region = &member->region;
    if (msv_buffer_is_vector(data)) {
        const msv_any_vec vector = msv_vector_view(data);
        const uintptr_t self = (uintptr_t)data->data;
        const uintptr_t storage = (uintptr_t)vector.data;
        reaches[0] =
            (reach){self, self + (msv_container_ops_of(data) ? 1 : sizeof vector), member->given, true};
        reaches[1] = (reach){storage, storage + vector.cap * data->count, member->given, true};
        return vector.cap ? 2 : 1;
    }
    reaches[0] = (reach){msv_region_low(region), msv_region_high(region), member->given, false};
    return region->bytes > 0;
}

/* Sizing a vector must not move another member's memory. */
static bool check_apart(msv_io_task *task, const msv_io_member *members, size_t count) {
    reach *reaches = msv_allocate(2 * count, sizeof *reaches);
    if (!reaches) {
        msv_call_out_of_memory(&task->call, 2 * count * sizeof *reaches);
        return msv_io_synchronize(task);
    }
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        listed += list_reaches(&members[i], reaches + listed);
    qsort(reaches, listed, sizeof *reaches, compare_reaches);
    reach furthest = {0};
    reach furthest_moving = {0};
    for (const reach *next = reaches; next < reaches + listed && !task->call.error; next++) {
        const reach *earlier = next->moves ? &furthest : &furthest_moving;
        if (earlier->member && next->low < earlier->high)
            msv_call_fail(&task->call, MSV_ERR_OVERLAP, "%s and %s overlap: they share one vector",
                          msv_member_name(earlier->member).text, msv_member_name(next->member).text);
        if (next->high > furthest.high)
            furthest = *next;
        if (next->moves && next->high > furthest_moving.high)
            furthest_moving = *next;
    }
    msv_free(reaches);
    return msv_io_synchronize(task);
}

/* ---- Matching the members with the file ---- */

static bool find(msv_io_task *task, msv_io_member *members, size_t count) {
    if (msv_io_is_first(task)) {
        msv_archive archive;
        bool is_found = msv_archive_open(task, &archive);
        if (is_found)
            msv_archive_sort(&archive);
        for (msv_io_member *member = members; is_found && member < members + count; member++) {
            task->member = member->given->name;
            const msv_zip_entry *entry = msv_archive_find(task, &archive, task->member);
            is_found = entry && msv_archive_read_header(task, &archive, entry, &member->stored,
                                                        &member->header_checksum);
            member->checksum = entry ? entry->checksum : 0;
        }
        msv_archive_close(&archive);
    }
    return msv_io_agree(task);
}

/* An array row takes the last axes of a member of its numbers. */
static bool holds_type(const msv_npy_header *header, msv_type type) {
    if (msv_types_match(header->type, type))
        return true;
    size_t bytes = header->type.size;
    for (int axis = header->dims; axis-- > 0 && bytes < type.size;)
        bytes *= header->shape[axis];
    return bytes == type.size && msv_is_row_of(type, header->type);
}

static bool does_not_fit(msv_io_task *task, const msv_npy_header *header, const char *what,
                         const char *amount) {
    return msv_problem_set(&task->problem, "it holds %s of %s, but %s %s",
                           msv_sizes_name(header->shape, header->dims).text, msv_type_name(header->type).text,
                           what, amount);
}

static bool check_value(msv_io_task *task, const msv_io_member *member) {
    const msv_npy_header *header = &member->stored.header;
    const msv_buffer *data = &member->given->data;
    if (msv_buffer_is_vector(data))
        return header->bytes % data->count == 0 ||
               does_not_fit(task, header, "each of the vector's elements is",
                            msv_amount_name(data->count, member->region.type).text);
    return header->bytes == member->region.bytes ||
           does_not_fit(task, header, "the value is",
                        msv_amount_name(member->region.bytes, member->region.type).text);
}

/* What a rank says of its destination: the bytes of a span, or those of each element of a vector. */
enum { SPAN_BYTES, VECTOR_UNIT, CLAIM };

static size_t rows_of(const msv_npy_header *header) {
    return header->dims ? header->shape[0] : 1;
}

static size_t common_multiple(size_t a, size_t b) {
    size_t multiple = 0;
    return __builtin_mul_overflow(a / msv_gcd(a, b), b, &multiple) ? SIZE_MAX : multiple;
}

/* Turns the ranks' claims into cuts, in place. Vectors share what the spans leave, in pieces that hold whole
 * rows of the member and whole elements of every vector. */
static bool cut(msv_io_task *task, const msv_io_member *member, size_t *claims) {
    const msv_npy_header *header = &member->stored.header;
    const size_t ranks = (size_t)task->call.comm->size;
    const size_t rows = rows_of(header);
    const size_t row = header->bytes ? header->bytes / rows : 1;
    size_t piece = row;
    size_t taken = 0;
    size_t vectors = 0;
    for (const size_t *claim = claims; claim < claims + ranks * CLAIM; claim += CLAIM) {
        if (claim[SPAN_BYTES] % row)
            return does_not_fit(task, header, "a part that is not whole rows of it has",
                                msv_amount_name(claim[SPAN_BYTES], header->type).text);
        taken += claim[SPAN_BYTES];
        vectors += claim[VECTOR_UNIT] > 0;
        piece = common_multiple(piece, msv_max_size(claim[VECTOR_UNIT], 1));
    }
    if (taken > header->bytes || (!vectors && taken < header->bytes))
        return does_not_fit(task, header, "the parts add up to",
                            msv_amount_name(taken, member->region.type).text);
    if ((header->bytes - taken) % piece)
        return does_not_fit(task, header, "the vectors take it in pieces of",
                            msv_amount_name(piece, header->type).text);

    const size_t pieces = (header->bytes - taken) / piece;
    size_t start = 0;
    for (size_t rank = 0, vector = 0; rank < ranks; rank++) {
        const size_t *claim = claims + rank * CLAIM;
        const size_t bytes = claim[VECTOR_UNIT] && vectors ? msv_even_share(pieces, vectors, vector++) * piece
                                                           : claim[SPAN_BYTES];
        claims[rank] = start / row;
        start += bytes;
    }
    claims[ranks] = rows;
    return true;
}

static void cut_parts(msv_io_task *task, msv_io_member *member) {
    const msv_buffer *data = &member->given->data;
    size_t claim[CLAIM] = {0};
    if (msv_buffer_is_vector(data))
        claim[VECTOR_UNIT] = data->count;
    else
        claim[SPAN_BYTES] = member->region.bytes;
    member->cuts = msv_members_allgather(task, claim, CLAIM);
    if (member->cuts)
        (void)cut(task, member, member->cuts);
}

/* Gives whether this rank reads any of it. */
static bool match(msv_io_task *task, msv_io_member *member) {
    const msv_npy_header *header = &member->stored.header;
    const msv_npz_member *given = member->given;
    task->member = given->name;
    msv_io_broadcast(task, &member->stored, sizeof member->stored);
    if (!msv_io_synchronize(task))
        return false;
    if (given->spread == MSV_NPZ_ARRAY)
        (void)msv_stored_check(task, header, given->array);
    else if (!holds_type(header, member->region.type))
        (void)does_not_fit(task, header, "the buffer's elements are",
                           msv_type_name(member->region.type).text);
    if (given->spread == MSV_NPZ_VALUE)
        (void)check_value(task, member);
    else if (given->spread == MSV_NPZ_PARTS)
        cut_parts(task, member);
    msv_member_array described;
    return msv_io_agree(task) && msv_member_describe(task, member, &described) &&
           msv_stored_prepare(task, &member->stored, described.array);
}

/* ---- Reading ---- */

/* With no `tile`, it only checks. */
static bool read_member(msv_io_task *task, const msv_io_member *member, msv_darray *array,
                        const msv_buffer *tile) {
    uint32_t checksum = member->header_checksum;
    task->member = member->given->name;
    if (!msv_io_synchronize(task))
        return false;
    msv_stored_read(task, &member->stored, array, tile, &checksum);
    if (task->stopped)
        return false;
    (void)msv_reduce_run(&task->call, MSV_ALLREDUCE, msv_one(checksum), msv_one(checksum), MSV_BXOR, NULL);
    if (msv_io_is_first(task) && checksum != member->checksum)
        msv_problem_set(&task->problem,
                        "it is damaged: its checksum is %08" PRIx32 ", but should be %08" PRIx32, checksum,
                        member->checksum);
    return msv_io_agree(task);
}

static void verify(msv_io_task *task, const msv_io_member *member) {
    msv_member_array described;
    (void)msv_member_describe(task, member, &described);
    (void)read_member(task, member, described.array, NULL);
}

static bool size_vector(msv_io_task *task, msv_io_member *member) {
    msv_call *call = &task->call;
    const msv_npz_member *given = member->given;
    const msv_member_text what = msv_member_name(given);
    msv_buffer data = given->data;
    member->mark = msv_mark_of(&data);
    if (given->spread == MSV_NPZ_ARRAY)
        return msv_darray_target(call, what.text, given->array, &msv_darray_state_of(given->array)->frame,
                                 NULL, &data) &&
               msv_source_resolve(call, what.text, &data, &member->region);
    const msv_npy_header *header = &member->stored.header;
    const size_t *own = member->cuts ? member->cuts + call->comm->rank : NULL;
    const size_t bytes =
        own && header->bytes ? (own[1] - own[0]) * (header->bytes / rows_of(header)) : header->bytes;
    msv_target target;
    if (!msv_target_resolve(call, what.text, &data, &target) || !msv_target_fit(call, &target, bytes))
        return false;
    member->region = target.region;
    return true;
}

static void deliver(msv_io_task *task, const msv_io_member *member) {
    const msv_region *region = &member->region;
    msv_member_array opened;
    (void)msv_member_open(task, member, &opened);
    if (read_member(task, member, opened.array, &opened.tile) && member->given->spread == MSV_NPZ_VALUE)
        msv_io_broadcast(task, opened.tile.data, region->bytes);
    if (msv_io_synchronize(task) && opened.packed.data)
        msv_region_write(region, 0, opened.packed.data, region->bytes);
    msv_free(opened.packed.data);
}

static void load(msv_io_task *task, msv_io_member *members, size_t count) {
    bool reads = false;
    for (size_t i = 0; i < count && !task->stopped; i++)
        reads |= match(task, &members[i]);
    task->member = NULL;
    (void)msv_io_join(task, reads);
    for (size_t i = 0; i < count && !task->stopped; i++)
        verify(task, &members[i]);
    for (size_t i = 0; i < count && !task->stopped && !task->call.error; i++)
        if (msv_buffer_is_vector(&members[i].given->data))
            (void)size_vector(task, &members[i]);
    for (size_t i = 0; i < count && msv_io_synchronize(task); i++)
        deliver(task, &members[i]);
}

msv_status msv_npz_load_at(msv_comm *comm, msv_member_list members, const char *path,
                           const msv_options *options, msv_site site) {
    msv_io_task task = {0};
    if (!msv_call_enter(&task.call, comm, "msv_npz_load", MSV_SITE(options, site)))
        return msv_call_refused();
    msv_io_member *all = NULL;
    if (msv_members_begin(&task, members, path, true, &all) && check_apart(&task, all, members.count) &&
        find(&task, all, members.count))
        load(&task, all, members.count);
    for (size_t i = 0; task.stopped && all && i < members.count; i++)
        msv_mark_restore(all[i].mark);
    const msv_status status = task.stopped ? (msv_status){0} : msv_members_status(all, members.count);
    msv_members_free(all, members.count);
    return msv_io_finish(&task, "load", status);
}
