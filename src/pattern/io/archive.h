/* The directory of a .npz file, which the first rank alone reads. Each function that fails sets the task's
 * problem, or the call's error if memory runs out. */
#ifndef MSV_PATTERN_IO_ARCHIVE_H
#define MSV_PATTERN_IO_ARCHIVE_H

#include "pattern/io/stored.h"
#include "pattern/io/zip.h"

typedef struct msv_archive {
    msv_zip_directory directory;
    char *records;
    msv_zip_entry *entries;
} msv_archive;

/* Opens the task's file. Whatever happens, msv_archive_close must follow, which leaves the file open. */
bool msv_archive_open(msv_io_task *task, msv_archive *archive);
void msv_archive_close(msv_archive *archive);

/* Puts the entries in the order that msv_archive_find needs, which gives NULL if there is none. */
void msv_archive_sort(msv_archive *archive);
const msv_zip_entry *msv_archive_find(msv_io_task *task, const msv_archive *archive, const char *name);

/* As msv_stored_find, for an entry. */
bool msv_archive_read_header(msv_io_task *task, const msv_archive *archive, const msv_zip_entry *entry,
                             msv_stored *stored, uint32_t *checksum);

#endif
