#include "dropin/frame/datatype.h"

#include "transport/mpi/import.h"

/* MPI deletes this attribute of a datatype before it gives the handle to another. */
static int key = MPI_KEYVAL_INVALID;

static int forget(MPI_Datatype handle, int keyval, void *value, void *extra) {
    (void)handle, (void)keyval, (void)extra;
    msv_datatype *type = value;
    msv_tables_lock();
    msv_queues_remove(&msv_drop_in.datatypes, &type->entry);
    msv_tables_unlock();
    for (size_t i = 0; i < MSV_RECENT_LAYOUTS; i++)
        msv_layout_release(type->recent[i].layout);
    msv_piece_drop(type->item);
    msv_free(type);
    return MPI_SUCCESS;
}

void msv_datatypes_start(void) {
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &key, NULL);
}

void msv_datatypes_stop(void) {
    MPI_Type_free_keyval(&key);
}

static msv_datatype *import_datatype(MPI_Datatype handle) {
    MPI_Count bytes = 0;
    MPI_Count lower = 0;
    MPI_Count extent = 0;
    MPI_Count first = 0;
    MPI_Count span = 0;
    MPI_Type_size_x(handle, &bytes);
    MPI_Type_get_extent_x(handle, &lower, &extent);
    MPI_Type_get_true_extent_x(handle, &first, &span);
    const msv_import found = msv_datatype_import(handle);
    const msv_piece item = msv_piece_moved(found.item, bytes ? -first : 0);
    const bool is_imported = !found.refusal && !item.flaw && item.bytes == (size_t)bytes;
    const msv_type element = is_imported ? found.type : MSV_BYTE_TYPE;
    msv_datatype *type = msv_need(msv_allocate(1, sizeof *type));
    *type = (msv_datatype){.handle = handle,
                           .is_dense = is_imported && !item.shape && item.offset == 0 && extent == bytes,
                           .is_imported = is_imported,
                           .is_predefined = msv_datatype_is_predefined(handle),
                           .element = element,
                           .elements = (size_t)bytes / element.size,
                           .bytes = (size_t)bytes,
                           .extent = extent,
                           .first = first,
                           .low = lower < first ? lower : first,
                           .high = lower + extent > first + span ? lower + extent : first + span,
                           .item = item};
    type->is_plain = type->is_dense && type->elements == 1 && first == 0;
    return type;
}

/* MPI is the judge of whether it is a datatype, and committed. */
msv_datatype *msv_datatype_add(msv_mpi_call *call, MPI_Datatype handle) {
    if (handle == MPI_DATATYPE_NULL || !handle ||
        MSV_NEXT(Send)(&key, 1, handle, MPI_PROC_NULL, 0, msv_drop_in.self) != MPI_SUCCESS) {
        (void)msv_mpi_fail(call, MPI_ERR_TYPE, "the datatype is %s",
                           handle == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL"
                           : handle                    ? "invalid, or not committed"
                                                       : "NULL");
        return NULL;
    }
    (void)pthread_mutex_lock(&msv_drop_in.setting_up);
    msv_datatype *type = msv_datatype_find(handle);
    if (!type) {
        type = import_datatype(handle);
        if (!type->is_predefined)
            MPI_Type_set_attr(handle, key, type);
        msv_tables_lock();
        msv_queues_add(&msv_drop_in.datatypes, &type->entry, MSV_KEY_OF(handle));
        msv_tables_unlock();
    }
    (void)pthread_mutex_unlock(&msv_drop_in.setting_up);
    return type;
}

/* A duplicate would run the program's attribute callbacks. */
MPI_Datatype msv_datatype_keep(const msv_datatype *type) {
    MPI_Datatype kept = type->handle;
    if (!type->is_predefined) {
        MPI_Type_contiguous(1, type->handle, &kept);
        MPI_Type_commit(&kept);
    }
    return kept;
}

void msv_datatype_drop(MPI_Datatype kept) {
    if (kept != MPI_DATATYPE_NULL && !msv_datatype_is_predefined(kept))
        MPI_Type_free(&kept);
}

void msv_datatype_convert(MPI_Datatype handle, char *base, size_t count, char *packed, bool packs) {
    int bytes = 0;
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_size(handle, &bytes);
    MPI_Type_get_extent(handle, &lower, &extent);
    for (size_t done = 0, items = 0; done < count; done += items) {
        items = msv_min_size(count - done, (size_t)(INT_MAX / bytes));
        char *loose = msv_address_from(base, (ptrdiff_t)done * extent);
        char *tight = packed + done * (size_t)bytes;
        int position = 0;
        if (packs)
            MPI_Pack(loose, (int)items, handle, tight, (int)items * bytes, &position, msv_drop_in.self);
        else
            MPI_Unpack(tight, (int)items * bytes, &position, loose, (int)items, handle, msv_drop_in.self);
    }
}
