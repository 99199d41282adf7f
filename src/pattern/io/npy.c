/* .npy files: one stored array. */
#include "pattern/io/stored.h"

msv_status msv_npy_save_at(msv_darray *array, msv_buffer tile, const char *path, const msv_options *options,
                           msv_site site) {
    msv_io_task task = {0};
    if (!msv_darray_enter(&task.call, array, "msv_npy_save", MSV_SITE(options, site)))
        return msv_call_refused();
    if (array->grid->spare)
        return msv_call_leave(&task.call, (msv_status){0});
    const msv_darray_state *state = msv_darray_state_of(array);
    const msv_stored stored = {.header = msv_stored_header(array->type, array->dims, array->shape)};
    (void)msv_darray_source(&task.call, "the tile", array, &state->frame, &tile);
    if (msv_io_begin(&task, state->name, path) && msv_io_create(&task, msv_stored_bytes(&stored.header)))
        msv_stored_write(&task, &stored, array, tile, NULL);
    msv_io_commit(&task);
    return msv_io_finish(&task, "save", msv_stored_status(array));
}

/* `array`, if there is one, is what the file must hold. */
static bool find(msv_io_task *task, msv_darray *array, msv_stored *stored) {
    if (msv_io_is_first(task) && msv_io_open(task) && msv_stored_find(task, stored, task->file.size, NULL) &&
        array)
        (void)msv_stored_check(task, &stored->header, array);
    if (msv_io_agree(task))
        msv_io_broadcast(task, stored, sizeof *stored);
    return msv_io_agree(task);
}

msv_status msv_npy_load_at(msv_darray *array, msv_buffer tile, const char *path, const msv_options *options,
                           msv_site site) {
    msv_io_task task = {0};
    if (!msv_darray_enter(&task.call, array, "msv_npy_load", MSV_SITE(options, site)))
        return msv_call_refused();
    if (array->grid->spare)
        return msv_call_leave(&task.call, (msv_status){0});
    const msv_darray_state *state = msv_darray_state_of(array);
    msv_stored stored = {0};
    const msv_mark before = msv_mark_of(&tile);
    (void)msv_darray_target(&task.call, "the tile", array, &state->frame, NULL, &tile);
    if (msv_io_begin(&task, state->name, path) && find(&task, array, &stored) &&
        msv_io_join(&task, msv_stored_prepare(&task, &stored, array)))
        msv_stored_read(&task, &stored, array, &tile, NULL);
    const msv_status status = msv_io_finish(&task, "load", msv_stored_status(array));
    if (status.error)
        msv_mark_restore(before);
    return status;
}

msv_npy_info msv_npy_inspect_at(msv_comm *comm, const char *path, const msv_options *options, msv_site site) {
    msv_io_task task = {0};
    if (!msv_call_enter(&task.call, comm, "msv_npy_inspect", MSV_SITE(options, site)))
        return (msv_npy_info){.error = msv_call_refused().error};
    msv_stored stored = {0};
    msv_npy_info info = {0};
    if (msv_io_begin(&task, NULL, path) && find(&task, NULL, &stored))
        info = msv_stored_info(&stored.header);
    info.error = msv_io_finish(&task, "read", (msv_status){0}).error;
    return info;
}
