#include "support/trials.h"

#include <stdio.h>

const char *test_take_error(msv_comm *comm, msv_code code, const char *words) {
    static char problem[2048];
    const bool right = msv_error_code(comm) == code && strstr(msv_error_text(comm), words);
    (void)snprintf(problem, sizeof problem, "expected code %d with \"%s\", and got code %d with \"%s\"",
                   (int)code, words, (int)msv_error_code(comm), msv_error_text(comm));
    msv_error_clear(comm);
    return right ? NULL : problem;
}
