/* What MPI-IO cannot do: say why a file does not open, and replace one file by another in one step. */
#ifndef MSV_TRANSPORT_DISK_H
#define MSV_TRANSPORT_DISK_H

#include "transport/file.h"

#include <limits.h>

#define MSV_FILE_CLOSED ((msv_file){.descriptor = -1})

/* Opens a regular file that exists. On failure it stays closed. */
bool msv_disk_open(msv_file *file, const char *path, bool writes, msv_problem *problem);
/* Does nothing to a file that is closed. */
bool msv_disk_close(msv_file *file, msv_problem *problem);
/* Has the device start on what was written, so that it works while more is being written. */
void msv_disk_write_back(const msv_file *file, size_t offset, size_t bytes);
/* The path from the root, with no links in it. */
bool msv_disk_resolve(const char *path, char resolved[PATH_MAX], msv_problem *problem);
/* Whether the path still leads to the open file. */
bool msv_disk_unreplaced(const msv_file *file, const char *path, msv_problem *problem);

/* A new file beside the one that it is to replace. Both paths start at the root. */
typedef struct msv_draft {
    char path[PATH_MAX]; /* empty while there is no such file */
    char target[PATH_MAX];
} msv_draft;

/* Creates it with room for `bytes`. Whatever happens, msv_draft_discard must follow. */
bool msv_draft_create(msv_draft *draft, const char *target, size_t bytes, msv_problem *problem);
/* Puts a draft that is whole and synced in the target's place. */
bool msv_draft_commit(msv_draft *draft, msv_problem *problem);
/* Removes it, unless it was committed. */
void msv_draft_discard(msv_draft *draft);

#endif
