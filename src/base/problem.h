/* The cause of a failure, on its way up from a layer that raises no errors. */
#ifndef MSV_BASE_PROBLEM_H
#define MSV_BASE_PROBLEM_H

#include "base/compiler.h"

#include <stdbool.h>

/* Empty while there is none. */
typedef struct msv_problem {
    char text[512];
} msv_problem;

/* Keeps the first cause. Returns false. */
MSV_COLD bool msv_problem_set(msv_problem *problem, const char *format, ...) MSV_PRINTF(2, 3);
/* The same for a system call: `what`, then the text of errno. */
MSV_COLD bool msv_problem_errno(msv_problem *problem, const char *what);

#endif
