#include "base/launcher.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char use_own_mpiexec[] = "Use the mpiexec of that MPI, or rebuild with the launcher's";

/* Slurm is last, since an mpiexec starts its daemons through srun. */
static const struct {
    const char *variable, *advice;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", use_own_mpiexec},
    {"PMI_SIZE", use_own_mpiexec},
    {"SLURM_STEP_NUM_TASKS", "Give srun the --mpi option that suits that MPI, or use its mpiexec"},
};

enum { LAUNCHERS = MSV_LENGTH(launchers) };

/* Bit i stands for launchers[i]. */
typedef unsigned launcher_set;

static const char *size_from(size_t launcher) {
    return getenv(launchers[launcher].variable);
}

static FILE *open_proc(pid_t process, const char *name) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", (int)process, name);
    return fopen(path, "re");
}

/* 0 if it is not known. */
static pid_t parent_of(pid_t process) {
    FILE *file = open_proc(process, "status");
    if (!file)
        return 0;
    static const char key[] = "PPid:";
    char line[256];
    pid_t parent = 0;
    while (!parent && fgets(line, sizeof line, file))
        if (strncmp(line, key, sizeof key - 1) == 0)
            parent = (pid_t)strtol(line + sizeof key - 1, NULL, 10);
    (void)fclose(file);
    return parent;
}

/* The launchers whose variable had this process's value when `process` started. */
static launcher_set inherited_by(pid_t process) {
    FILE *file = open_proc(process, "environ");
    if (!file)
        return 0;
    launcher_set same = 0;
    char *entry = NULL;
    size_t capacity = 0;
    while (getdelim(&entry, &capacity, '\0', file) > 0) {
        char *value = entry;
        const char *name = strsep(&value, "=");
        for (size_t i = 0; value && i < LAUNCHERS; i++) {
            const char *own = strcmp(name, launchers[i].variable) == 0 ? size_from(i) : NULL;
            if (own && strcmp(own, value) == 0)
                same |= 1U << i;
        }
    }
    free(entry);
    (void)fclose(file);
    return same;
}

/* Launchers pass each other's variables on. The innermost is the nearest ancestor that started without its
 * own. */
static launcher_set innermost(launcher_set present) {
    for (pid_t process = getppid(); process > 0; process = parent_of(process)) {
        const launcher_set added = present & ~inherited_by(process);
        if (added)
            return added;
    }
    return present;
}

bool msv_launcher_check(const char *mpi, const char *call, msv_site site) {
    launcher_set present = 0;
    launcher_set several = 0;
    for (size_t i = 0; i < LAUNCHERS; i++) {
        const char *size = size_from(i);
        const long ranks = size ? strtol(size, NULL, 10) : 0;
        present |= (launcher_set)(ranks > 0) << i;
        several |= (launcher_set)(ranks > 1) << i;
    }
    if (!several)
        return true;
    const int launcher = __builtin_ctz(several == present ? present : innermost(present));
    return !(several >> launcher & 1) ||
           msv_fail(call, site, MSV_ERR_STATE,
                    "the launcher started %s ranks (%s), but each sees only itself: Missive was built with "
                    "%s. %s. If each is meant to run alone, unset %s",
                    size_from(launcher), launchers[launcher].variable, mpi, launchers[launcher].advice,
                    launchers[launcher].variable);
}
