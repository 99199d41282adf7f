/* Files that other ranks have open too, through POSIX. No call here waits for another rank.
 *
 * MPI-IO is not used: it opens a file for reading as well, which lets an NFS client write back more than it
 * was given, and it can neither say why a file does not open nor replace one. */
#ifndef MSV_TRANSPORT_DISK_H
#define MSV_TRANSPORT_DISK_H

#include "base/problem.h"

#include <limits.h>
#include <stddef.h>

typedef struct msv_file {
    int descriptor;
    size_t size; /* when it was opened */
} msv_file;

#define MSV_FILE_CLOSED ((msv_file){.descriptor = -1})

/* Opens a regular file that exists. On failure it stays closed. */
bool msv_disk_open(msv_file *file, const char *path, bool writes, msv_problem *problem);
/* Does nothing to a file that is closed. */
bool msv_disk_close(msv_file *file, msv_problem *problem);
/* Each moves all of the bytes, or fails. */
bool msv_disk_read(const msv_file *file, size_t offset, void *data, size_t bytes, msv_problem *problem);
bool msv_disk_write(const msv_file *file, size_t offset, const void *data, size_t bytes,
                    msv_problem *problem);
bool msv_disk_sync(const msv_file *file, msv_problem *problem);
/* Has the device start on what was written, so that it works while more is being written. */
void msv_disk_write_back(const msv_file *file, size_t offset, size_t bytes);
/* The path from the root, with no links in it. */
bool msv_disk_resolve(const char *path, char resolved[PATH_MAX], msv_problem *problem);
/* Whether the path still leads to the open file. */
bool msv_disk_unreplaced(const msv_file *file, const char *path, msv_problem *problem);

/* A new file beside the one that it is to replace. Both paths start at the root. */
typedef struct msv_temporary {
    char path[PATH_MAX]; /* empty while there is no such file */
    char target[PATH_MAX];
} msv_temporary;

/* Creates it with room for `bytes`. Whatever happens, msv_temporary_discard must follow. */
bool msv_temporary_create(msv_temporary *temporary, const char *target, size_t bytes, msv_problem *problem);
/* Puts a file that is whole and synced in the target's place. */
bool msv_temporary_commit(msv_temporary *temporary, msv_problem *problem);
/* Removes it, unless it was committed. */
void msv_temporary_discard(msv_temporary *temporary);

#endif
