#include "pattern/io/member.h"

#include "base/memory.h"
#include "ops/coll/steps.h"
#include "pattern/io/name.h"

#include <stdio.h>
#include <stdlib.h>

msv_member_text msv_member_name(const msv_npz_member *member) {
    msv_member_text name;
    (void)snprintf(name.text, sizeof name.text, "member \"%s\"", msv_name_show(member->name).text);
    return name;
}

/* ---- Checking what the call was given ---- */

static bool check_name(msv_call *call, const char *name, size_t index) {
    if (!name || !name[0])
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the name of member %zu is %s", index,
                             name ? "empty" : "NULL");
    if (strnlen(name, MSV_NPZ_MAX_NAME + 1) > MSV_NPZ_MAX_NAME)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the name \"%s\" is longer than %d bytes",
                             msv_name_show(name).text, MSV_NPZ_MAX_NAME);
    return msv_name_is_text(msv_name_of(name)) ||
           msv_call_fail(call, MSV_ERR_ARGUMENT, "the name \"%s\" is not UTF-8", msv_name_show(name).text);
}

/* A tile's rank in the grid must be its rank in the call. */
static bool check_array(msv_call *call, const char *what, msv_darray *array) {
    if (!array)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the distributed array of %s is NULL", what);
    msv_grid *grid = array->grid;
    const int rank = call->comm->rank;
    for (int axis = 0; axis < grid->dims; axis++)
        msv_call_mix(call, (uint64_t)grid->shape[axis]);
    msv_call_mix(call, msv_darray_state_of(array)->digest);
    return (grid->size <= call->comm->size && (grid->spare ? rank >= grid->size : rank == grid->rank)) ||
           msv_call_fail(call, MSV_ERR_ARGUMENT, "the grid of %s was not made from \"%s\"", what,
                         call->comm->name);
}

/* A vector is sized only once the file is known to be good. */
static bool resolve(msv_call *call, const char *what, bool loads, msv_io_member *member) {
    const msv_npz_member *given = member->given;
    msv_buffer data = given->data;
    msv_target target;
    if (loads && !msv_target_resolve(call, what, &data, &target))
        return false;
    if (given->spread == MSV_NPZ_ARRAY) {
        const msv_frame *frame = &msv_darray_state_of(given->array)->frame;
        if (loads && target.vector)
            return msv_frame_check_type(call, what, frame, given->array->type, target.region.type);
        if (!(loads ? msv_darray_target(call, what, given->array, frame, NULL, &data)
                    : msv_darray_source(call, what, given->array, frame, &data)))
            return false;
    }
    return msv_source_resolve(call, what, &data, &member->region);
}

static bool check_member(msv_io_task *task, bool loads, size_t index, msv_io_member *member) {
    msv_call *call = &task->call;
    const msv_npz_member *given = member->given;
    if (!check_name(call, given->name, index))
        return false;
    const msv_member_text what = msv_member_name(given);
    if ((unsigned)given->spread > MSV_NPZ_PARTS)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the spread of %s is no msv_npz_spread", what.text);
    if ((given->spread == MSV_NPZ_ARRAY && !check_array(call, what.text, given->array)) ||
        !resolve(call, what.text, loads, member))
        return false;
    msv_call_mix_text(call, given->name);
    if (given->spread == MSV_NPZ_ARRAY)
        msv_call_caption(call, &task->caption, "%s, %s", what.text, msv_darray_state_of(given->array)->name);
    else
        msv_call_caption(call, &task->caption, "%s, %s of %s", what.text,
                         given->spread == MSV_NPZ_PARTS ? "parts" : "a value",
                         msv_type_name(member->region.type).text);
    return true;
}

bool msv_members_begin(msv_io_task *task, msv_member_list list, const char *path, bool loads,
                       msv_io_member **members) {
    msv_call *call = &task->call;
    *members = NULL;
    if (list.count && !list.members)
        msv_call_fail(call, MSV_ERR_ARGUMENT, "the list of %zu members is NULL", list.count);
    else if (list.count > MSV_NPZ_MAX_MEMBERS)
        msv_call_fail(call, MSV_ERR_COUNT, "there are %zu members, and the limit is %d", list.count,
                      MSV_NPZ_MAX_MEMBERS);
    else
        *members = msv_allocate_zeroed(list.count, sizeof **members);
    if (!*members)
        msv_call_out_of_memory(call, list.count * sizeof **members);
    char content[32];
    (void)snprintf(content, sizeof content, "%zu member%s", list.count, list.count == 1 ? "" : "s");
    if (!msv_io_begin(task, content, path) || !*members)
        return false;
    for (size_t i = 0; i < list.count && !task->stopped; i++) {
        (*members)[i].given = &list.members[i];
        (void)check_member(task, loads, i, &(*members)[i]);
        (void)msv_io_synchronize(task);
    }
    return !task->stopped;
}

void msv_members_free(msv_io_member *members, size_t count) {
    for (size_t i = 0; members && i < count; i++)
        msv_free(members[i].cuts);
    msv_free(members);
}

size_t *msv_members_allgather(msv_io_task *task, const size_t *numbers, size_t count) {
    const size_t total = count * (size_t)task->call.comm->size;
    size_t *all = msv_allocate(total + 1, sizeof *all);
    if (!all)
        msv_call_out_of_memory(&task->call, (total + 1) * sizeof *all);
    if (msv_io_synchronize(task))
        (void)msv_move_run(&task->call, MSV_ALLGATHER, msv_span(numbers, count), msv_span(all, total), NULL);
    if (msv_io_synchronize(task))
        return all;
    msv_free(all);
    return NULL;
}

/* ---- As arrays ---- */

bool msv_member_describe(msv_io_task *task, const msv_io_member *member, msv_member_array *described) {
    static const msv_darray_options plain;
    const msv_npy_header *header = &member->stored.header;
    const msv_comm *comm = task->call.comm;
    *described = (msv_member_array){.array = &described->state.facts};
    if (member->given->spread == MSV_NPZ_ARRAY) {
        described->array = member->given->array;
        return true;
    }
    struct msv_darray_facts *facts = &described->state.facts;
    msv_partition *partition = &described->state.partition;
    facts->type = header->type;
    facts->dims = partition->dims = header->dims ? header->dims : 1;
    for (int axis = 0; axis < facts->dims; axis++) {
        facts->shape[axis] = facts->count[axis] = header->dims ? header->shape[axis] : 1;
        described->whole[axis][1] = facts->shape[axis];
        partition->parts[axis] = 1;
        partition->cuts[axis] = described->whole[axis];
    }
    if (member->cuts) {
        partition->parts[0] = comm->size;
        partition->cuts[0] = member->cuts;
        facts->start[0] = member->cuts[comm->rank];
        facts->count[0] = member->cuts[comm->rank + 1] - facts->start[0];
    } else if (comm->rank > 0) {
        facts->count[0] = 0;
    }
    return msv_darray_lay_out(&task->call, &described->state, &plain, 0);
}

bool msv_member_open(msv_io_task *task, const msv_io_member *member, msv_member_array *opened) {
    if (!msv_member_describe(task, member, opened))
        return false;
    msv_darray *array = opened->array;
    char *memory = member->region.base;
    if (member->region.layout)
        memory = msv_scratch_take(&task->call, &opened->packed, member->region.bytes);
    opened->tile = msv_buffer_make(MSV_FORM_SPAN, memory, array->elements, array->type, false);
    return !task->call.error;
}

msv_status msv_members_status(const msv_io_member *members, size_t count) {
    msv_status total = {0};
    for (const msv_io_member *member = members; member < members + count; member++) {
        const msv_status own = member->given->spread == MSV_NPZ_ARRAY
                                   ? msv_stored_status(member->given->array)
                                   : msv_status_of(member->region.bytes, member->region.type);
        total.count += own.count;
        total.bytes += own.bytes;
    }
    return total;
}
