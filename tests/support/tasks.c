#include "support/tasks.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LINE = 256 };

/* What follows "name:" and a tab, or "". */
static const char *find_field(long id, const char *name, char line[LINE]) {
    (void)snprintf(line, LINE, "/proc/self/task/%ld/status", id);
    FILE *status = fopen(line, "r");
    if (!status)
        return "";
    const size_t length = strlen(name);
    const char *value = "";
    while (!*value && fgets(line, LINE, status))
        if (strncmp(line, name, length) == 0 && line[length] == ':')
            value = line + length + 2;
    (void)fclose(status);
    return value;
}

long progress_thread_id(void) {
    glob_t tasks;
    if (glob("/proc/self/task/*", 0, NULL, &tasks) != 0)
        abort();
    long found = 0;
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char line[LINE];
        const long id = strtol(strrchr(tasks.gl_pathv[i], '/') + 1, NULL, 10);
        if (strcmp(find_field(id, "Name", line), "missive\n") == 0)
            found = id;
    }
    globfree(&tasks);
    return found;
}

unsigned long long task_figure(long id, const char *name, int base) {
    char line[LINE];
    return strtoull(find_field(id, name, line), NULL, base);
}

double cpu_seconds(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
