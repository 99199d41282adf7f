#include "transport/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, NAME_KEPT = 64 };

static bool check_regular(const struct stat *facts, msv_problem *problem) {
    return S_ISREG(facts->st_mode) ||
           msv_problem_set(problem, "it is %s", S_ISDIR(facts->st_mode) ? "a folder" : "not a regular file");
}

/* Gives the last part of a path, and the rest in `folder`. */
static const char *split(const char *path, char folder[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    if (slash)
        (void)snprintf(folder, PATH_MAX, "%.*s", slash == path ? 1 : (int)(slash - path), path);
    else
        (void)snprintf(folder, PATH_MAX, ".");
    return slash ? slash + 1 : path;
}

/* The folder that holds the path, or -1. */
static int open_folder(const char *path) {
    char folder[PATH_MAX];
    (void)split(path, folder);
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool msv_disk_open(msv_file *file, const char *path, bool writes, msv_problem *problem) {
    /* Opening the folder has an NFS client revalidate it, and forget a file that had this name before. */
    const int folder = writes ? -1 : open_folder(path);
    if (folder >= 0)
        (void)close(folder);
    /* Without O_NONBLOCK, a named pipe would wait here for its other end. */
    *file = (msv_file){.descriptor = open(path, (writes ? O_WRONLY : O_RDONLY) | O_CLOEXEC | O_NONBLOCK)};
    if (file->descriptor < 0)
        return msv_problem_errno(problem, "it does not open");
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0) {
        msv_problem_errno(problem, "it does not open");
    } else if (check_regular(&facts, problem)) {
        file->size = (size_t)facts.st_size;
        return true;
    }
    (void)close(file->descriptor);
    *file = MSV_FILE_CLOSED;
    return false;
}

bool msv_disk_close(msv_file *file, msv_problem *problem) {
    if (file->descriptor < 0)
        return true;
    const bool closed = close(file->descriptor) == 0 || msv_problem_errno(problem, "closing it failed");
    *file = MSV_FILE_CLOSED;
    return closed;
}

bool msv_disk_read(const msv_file *file, size_t offset, void *data, size_t bytes, msv_problem *problem) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t got =
            pread(file->descriptor, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (got == 0)
            return msv_problem_set(problem, "it was truncated to under %zu bytes while it was being read",
                                   offset + bytes);
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return msv_problem_errno(problem, "reading failed");
    }
    return true;
}

bool msv_disk_write(const msv_file *file, size_t offset, const void *data, size_t bytes,
                    msv_problem *problem) {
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

bool msv_disk_sync(const msv_file *file, msv_problem *problem) {
    return fsync(file->descriptor) == 0 || msv_problem_errno(problem, "syncing failed");
}

void msv_disk_write_back(const msv_file *file, size_t offset, size_t bytes) {
    (void)sync_file_range(file->descriptor, (off_t)offset, (off_t)bytes, SYNC_FILE_RANGE_WRITE);
}

bool msv_disk_resolve(const char *path, char resolved[PATH_MAX], msv_problem *problem) {
    return realpath(path, resolved) || msv_problem_errno(problem, "it does not open");
}

bool msv_disk_unreplaced(const msv_file *file, const char *path, msv_problem *problem) {
    struct stat opened;
    struct stat named;
    return (fstat(file->descriptor, &opened) == 0 && stat(path, &named) == 0 &&
            opened.st_dev == named.st_dev && opened.st_ino == named.st_ino) ||
           msv_problem_set(problem, "it was replaced while the ranks were opening it");
}

/* ---- Temporary files ---- */

static bool join(char path[PATH_MAX], const char *folder, const char *name, msv_problem *problem) {
    const int length = snprintf(path, PATH_MAX, "%s%s%s", folder, strcmp(folder, "/") ? "/" : "", name);
    return length < PATH_MAX || msv_problem_set(problem, "its path is longer than %d bytes", PATH_MAX - 1);
}

/* Follows links, so that they stay links, even where the file that they lead to is not there yet. */
static bool locate(const char *given, char target[PATH_MAX], msv_problem *problem) {
    char path[PATH_MAX];
    char folder[PATH_MAX];
    char resolved[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", given) >= PATH_MAX)
        return msv_problem_set(problem, "its path is longer than %d bytes", PATH_MAX - 1);
    for (int links = 0; links < MOST_LINKS; links++) {
        const char *name = split(path, folder);
        if (!realpath(folder, resolved))
            return msv_problem_errno(problem, "its folder does not open");
        if (!join(target, resolved, name, problem))
            return false;
        char link[PATH_MAX];
        const ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        if (link[0] == '/')
            memcpy(path, link, (size_t)length + 1);
        else if (!join(path, resolved, link, problem))
            return false;
    }
    return msv_problem_set(problem, "it is a loop of symbolic links");
}

/* Gives the descriptor of a new file, or -1. Its name is random, because an NFS client that has seen a name
 * before may still take it for the file that had it then. */
static int create_beside(msv_temporary *temporary, mode_t mode, msv_problem *problem) {
    char folder[PATH_MAX];
    char path[PATH_MAX];
    const char *name = split(temporary->target, folder);
    /* Some file systems refuse a name that is cut inside a character. */
    int kept = (int)strnlen(name, NAME_KEPT);
    while (kept > 0 && (name[kept] & 0xC0) == 0x80)
        kept--;
    uint64_t token = 0;
    if (getentropy(&token, sizeof token) != 0) {
        msv_problem_errno(problem, "there is no random name for its temporary file");
        return -1;
    }
    char own_name[2 * NAME_KEPT];
    (void)snprintf(own_name, sizeof own_name, "%.*s.%016" PRIx64 ".part", kept, name, token);
    if (!join(path, folder, own_name, problem))
        return -1;
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        msv_problem_errno(problem, "no file can be made in its folder");
    else
        memcpy(temporary->path, path, strlen(path) + 1);
    return descriptor;
}

/* Finds a full disk before anything is written, where the file system can tell. */
static bool reserve(int descriptor, size_t bytes, msv_problem *problem) {
    if (fallocate(descriptor, 0, 0, (off_t)bytes) == 0)
        return true;
    const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return (!is_full && ftruncate(descriptor, (off_t)bytes) == 0) ||
           msv_problem_set(problem, "there is no room for its %zu bytes: %s", bytes, strerror(errno));
}

bool msv_temporary_create(msv_temporary *temporary, const char *target, size_t bytes, msv_problem *problem) {
    temporary->path[0] = '\0';
    if (!locate(target, temporary->target, problem))
        return false;
    struct stat old;
    const bool replaces = stat(temporary->target, &old) == 0;
    if (replaces && !check_regular(&old, problem))
        return false;
    if (replaces ? access(temporary->target, W_OK) != 0 : errno != ENOENT)
        return msv_problem_errno(problem, "it cannot be written");
    /* The old file may be private, so its successor is until it is whole. */
    const int descriptor = create_beside(temporary, replaces ? 0600 : 0666, problem);
    if (descriptor < 0)
        return false;
    const bool reserved = reserve(descriptor, bytes, problem);
    return (close(descriptor) == 0 || msv_problem_errno(problem, "closing it failed")) && reserved;
}

/* As far as this user and this file system allow. Rights that were another group's do not pass to ours. */
static void inherit_rights(const msv_temporary *temporary) {
    struct stat old;
    if (stat(temporary->target, &old) != 0)
        return;
    const bool same_group = chown(temporary->path, old.st_uid, old.st_gid) == 0 ||
                            chown(temporary->path, (uid_t)-1, old.st_gid) == 0;
    (void)chmod(temporary->path, old.st_mode & (same_group ? 0777 : 0707));
}

bool msv_temporary_commit(msv_temporary *temporary, msv_problem *problem) {
    inherit_rights(temporary);
    if (rename(temporary->path, temporary->target) != 0)
        return msv_problem_errno(problem, "the new file cannot take its place");
    temporary->path[0] = '\0';

    /* The new name is safe from a crash once the folder is synced, which not every folder can be. */
    const int descriptor = open_folder(temporary->target);
    if (descriptor < 0)
        return true;
    const bool synced = fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP ||
                        msv_problem_errno(problem, "it is in place, but syncing its folder failed");
    (void)close(descriptor);
    return synced;
}

void msv_temporary_discard(msv_temporary *temporary) {
    if (temporary->path[0])
        (void)unlink(temporary->path);
    temporary->path[0] = '\0';
}
