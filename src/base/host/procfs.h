/* Reading what Linux shows in /proc and /sys. `root` goes before every path, and is "" outside tests. */
#ifndef MSV_BASE_HOST_PROCFS_H
#define MSV_BASE_HOST_PROCFS_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

enum { MSV_THIS_PROCESS = -1 };

/* Opens a file of a process's folder for reading, or gives NULL. */
FILE *msv_proc_open(const char *root, pid_t process, const char *name);

/* Copies what follows `key` on the first line that starts with it, without the line's end, and closes `file`.
 * False if there is no such line, if it does not fit, or if `file` is NULL. */
bool msv_read_value(FILE *file, const char *key, char *value, size_t capacity);

/* 0 if it has none, or if that is not known. */
pid_t msv_proc_parent(const char *root, pid_t process);

/* Whether `variable` had this process's value when `process` started. */
bool msv_proc_inherited(const char *root, pid_t process, const char *variable);

#endif
