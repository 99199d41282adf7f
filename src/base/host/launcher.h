/* What the launcher that started this process says about the job. */
#ifndef MSV_BASE_HOST_LAUNCHER_H
#define MSV_BASE_HOST_LAUNCHER_H

#include <missive/core.h>

/* For a job of one rank. Raises the error of `call`, and gives false, if the innermost launcher started more:
 * it does not suit the MPI named `mpi`, and each of its processes would do the whole work alone. */
bool msv_launcher_check(const char *mpi, const char *call, msv_site site);

#endif
