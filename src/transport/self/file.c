/* Plain files. */
#include "transport/file.h"

#include <errno.h>
#include <unistd.h>

bool msv_file_attach(msv_file *file, const char *path, bool writes, msv_problem *problem) {
    (void)file, (void)path, (void)writes, (void)problem;
    return true;
}

bool msv_file_read(msv_file *file, size_t offset, void *data, size_t bytes, msv_problem *problem) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t got =
            pread(file->descriptor, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (got == 0)
            return msv_file_shrank(problem, offset + bytes);
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return msv_problem_errno(problem, "reading failed");
    }
    return true;
}

bool msv_file_write(msv_file *file, size_t offset, const void *data, size_t bytes, msv_problem *problem) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t put =
            pwrite(file->descriptor, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (put > 0)
            done += (size_t)put;
        else if (put == 0 || errno != EINTR)
            return msv_problem_errno(problem, "writing failed");
    }
    return true;
}

bool msv_file_sync(msv_file *file, msv_problem *problem) {
    return fsync(file->descriptor) == 0 || msv_problem_errno(problem, "syncing failed");
}

bool msv_file_detach(msv_file *file, msv_problem *problem) {
    (void)file, (void)problem;
    return true;
}
