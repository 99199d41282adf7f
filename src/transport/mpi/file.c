/* MPI-IO. Each rank opens the file alone: a collective call that fails on some ranks can hang the others. */
#include "transport/file.h"

#include "transport/mpi/handle.h"

#include <errno.h>
#include <stdio.h>

_Static_assert(sizeof(MPI_File) <= sizeof(msv_net_handle), "a handle must fit");

enum { LONGEST_PLAIN_PATH = 200 };

static MPI_File handle_of(const msv_file *file) {
    MPI_File handle;
    memcpy(&handle, &file->handle, sizeof(MPI_File));
    return handle;
}

/* Open MPI calls every failure "known error not in list", or none at all, so errno comes first. */
static bool failed(msv_problem *problem, const char *what, int result) {
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO || errno == ESTALE)
        return msv_problem_errno(problem, what);
    char text[MPI_MAX_ERROR_STRING + 1] = "MPI moved only a part";
    int length = 0;
    if (result != MPI_SUCCESS)
        MPI_Error_string(result, text, &length);
    return msv_problem_set(problem, "%s: %s", what, text);
}

bool msv_file_attach(msv_file *file, const char *path, bool writes, msv_problem *problem) {
    /* ROMIO takes what precedes a colon for a file system, and Open MPI 4 overruns a buffer on a long path.
     */
    char alias[32];
    if (strchr(path, ':') || strlen(path) > LONGEST_PLAIN_PATH) {
        (void)snprintf(alias, sizeof alias, "/proc/self/fd/%d", file->descriptor);
        path = alias;
    }
    MPI_File handle = MPI_FILE_NULL;
    errno = 0;
    const int result = MPI_File_open(MPI_COMM_SELF, path, writes ? MPI_MODE_WRONLY : MPI_MODE_RDONLY,
                                     MPI_INFO_NULL, &handle);
    if (result != MPI_SUCCESS)
        return failed(problem, "MPI cannot open it", result);
    MPI_File_set_errhandler(handle, MPI_ERRORS_RETURN);
    memcpy(&file->handle, &handle, sizeof(MPI_File));
    return true;
}

static bool moved_all(const MPI_Status *status, size_t bytes) {
    int moved = 0;
    return MPI_Get_count(status, MPI_BYTE, &moved) == MPI_SUCCESS && (size_t)moved == bytes;
}

bool msv_file_read(msv_file *file, size_t offset, void *data, size_t bytes, msv_problem *problem) {
    MPI_Status status = {0};
    errno = 0;
    const int result =
        MPI_File_read_at(handle_of(file), (MPI_Offset)offset, data, (int)bytes, MPI_BYTE, &status);
    if (result == MPI_SUCCESS && moved_all(&status, bytes))
        return true;
    return result == MPI_SUCCESS && errno == 0 ? msv_file_shrank(problem, offset + bytes)
                                               : failed(problem, "reading failed", result);
}

bool msv_file_write(msv_file *file, size_t offset, const void *data, size_t bytes, msv_problem *problem) {
    MPI_Status status = {0};
    errno = 0;
    const int result =
        MPI_File_write_at(handle_of(file), (MPI_Offset)offset, data, (int)bytes, MPI_BYTE, &status);
    return (result == MPI_SUCCESS && moved_all(&status, bytes)) || failed(problem, "writing failed", result);
}

bool msv_file_sync(msv_file *file, msv_problem *problem) {
    errno = 0;
    const int result = MPI_File_sync(handle_of(file));
    return result == MPI_SUCCESS || failed(problem, "syncing failed", result);
}

bool msv_file_detach(msv_file *file, msv_problem *problem) {
    MPI_File handle = handle_of(file);
    errno = 0;
    const int result = MPI_File_close(&handle);
    return result == MPI_SUCCESS || failed(problem, "closing it failed", result);
}
