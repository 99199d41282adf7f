#include "base/host/procfs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

FILE *msv_proc_open(const char *root, pid_t process, const char *name) {
    char path[PATH_MAX];
    if (process == MSV_THIS_PROCESS)
        (void)snprintf(path, sizeof path, "%s/proc/self/%s", root, name);
    else
        (void)snprintf(path, sizeof path, "%s/proc/%d/%s", root, (int)process, name);
    return fopen(path, "re");
}

bool msv_read_value(FILE *file, const char *key, char *value, size_t capacity) {
    if (!file)
        return false;
    const size_t key_length = strlen(key);
    char *line = NULL;
    size_t line_capacity = 0;
    bool found = false;
    while (!found && getline(&line, &line_capacity, file) > 0)
        found = strncmp(line, key, key_length) == 0;
    if (found) {
        line[strcspn(line, "\n")] = '\0';
        found = (size_t)snprintf(value, capacity, "%s", line + key_length) < capacity;
    }
    free(line);
    (void)fclose(file);
    return found;
}

pid_t msv_proc_parent(const char *root, pid_t process) {
    char parent[32];
    if (!msv_read_value(msv_proc_open(root, process, "status"), "PPid:", parent, sizeof parent))
        return 0;
    return (pid_t)strtol(parent, NULL, 10);
}

bool msv_proc_inherited(const char *root, pid_t process, const char *variable) {
    const char *own = getenv(variable);
    FILE *file = own ? msv_proc_open(root, process, "environ") : NULL;
    if (!file)
        return false;
    bool same = false;
    char *entry = NULL;
    size_t capacity = 0;
    while (!same && getdelim(&entry, &capacity, '\0', file) > 0) {
        char *value = entry;
        const char *name = strsep(&value, "=");
        same = value && strcmp(name, variable) == 0 && strcmp(value, own) == 0;
    }
    free(entry);
    (void)fclose(file);
    return same;
}
