#include "harness/progress.h"

#include "harness/job.h"
#include "harness/record.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool shown;

/* 0 if it is not known. */
static long parent_of(long process) {
    char path[64];
    char parent[32] = "0";
    (void)snprintf(path, sizeof path, "/proc/%ld/status", process);
    bench_kernel_fact(path, "PPid", parent, sizeof parent);
    return strtol(parent, NULL, 10);
}

/* The standard error of a process, if that is a terminal. */
static FILE *terminal_of(long process) {
    char path[64];
    struct stat facts;
    (void)snprintf(path, sizeof path, "/proc/%ld/fd/2", process);
    if (stat(path, &facts) != 0 || !S_ISCHR(facts.st_mode))
        return NULL;
    const int device = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    FILE *file = device >= 0 && isatty(device) ? fdopen(device, "w") : NULL;
    if (!file && device >= 0)
        (void)close(device);
    return file;
}

/* A launcher gives its ranks pipes, whatever lies beyond. So the terminal is that of the launcher, which is
 * this process's parent or, with a proxy between them, its grandparent. */
static FILE *terminal(void) {
    static bool tried;
    static FILE *device;
    if (tried || bench_job.rank != 0)
        return device;
    tried = true;
    device = terminal_of(getpid());
    if (!device && bench_launcher_rank() >= 0)
        device = terminal_of(getppid());
    if (!device && bench_launcher_rank() >= 0)
        device = terminal_of(parent_of(getppid()));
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
