#include "base/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool msv_problem_set(msv_problem *problem, const char *format, ...) {
    if (problem->text[0])
        return false;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(problem->text, sizeof problem->text, format, values);
    va_end(values);
    return false;
}

bool msv_problem_errno(msv_problem *problem, const char *what) {
    return msv_problem_set(problem, "%s: %s", what, strerror(errno));
}
