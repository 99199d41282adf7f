#include "base/host/launcher.h"

#include "base/error.h"
#include "base/host/procfs.h"

#include <stdlib.h>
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

/* The launchers whose variable had this process's value when `process` started. */
static launcher_set inherited_by(pid_t process) {
    launcher_set same = 0;
    for (size_t i = 0; i < LAUNCHERS; i++)
        same |= (launcher_set)msv_proc_inherited("", process, launchers[i].variable) << i;
    return same;
}

/* Launchers pass each other's variables on. The innermost is the nearest ancestor that started without its
 * own. */
static launcher_set innermost(launcher_set present) {
    for (pid_t process = getppid(); process > 0; process = msv_proc_parent("", process)) {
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
