#include "harness/progress.h"

#include "harness/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

static bool shown;

/* Launchers put pipes, or terminals of their own, behind the standard streams, whatever lies beyond. */
static FILE *terminal(void) {
    static bool tried;
    static FILE *device;
    if (!tried && bench_job.rank == 0)
        device = fopen("/dev/tty", "we");
    tried = true;
    return device;
}

void bench_progress(const char *format, ...) {
    FILE *device = terminal();
    if (!device)
        return;
    /* Let the launcher forward the results that were just printed, or they would land on this line. */
    if (!shown)
        (void)nanosleep(&(const struct timespec){.tv_nsec = 2000000}, NULL);
    char text[80];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(device, "\033[K%s\r", text);
    (void)fflush(device);
    shown = true;
}

void bench_progress_clear(void) {
    if (shown) {
        (void)fputs("\033[K", terminal());
        (void)fflush(terminal());
    }
    shown = false;
}
