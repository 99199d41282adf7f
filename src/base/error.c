#include "base/error.h"

#include "base/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static int job_rank;
static void (*end_other_ranks)(int status);
static void (*report_writer)(const char *text) = msv_write_line;

void msv_set_job(int rank, void (*end)(int status)) {
    job_rank = rank;
    end_other_ranks = end;
}

msv_errors *msv_thread_errors(void) {
    static _Thread_local msv_errors errors;
    return &errors;
}

void msv_set_report_writer(void (*writer)(const char *text)) {
    report_writer = writer;
}

void msv_report(const char *text) {
    report_writer(text);
}

void msv_write_line(const char *text) {
    const struct iovec line[] = {{msv_unconst(text), strlen(text)}, {msv_unconst("\n"), 1}};
    (void)fflush(NULL);
    (void)!writev(STDERR_FILENO, line, 2);
}

/* A launcher that learns of an abort drops what it has not yet read from the rank's pipe. */
static void let_launcher_read(void) {
    const struct timespec millisecond = {0, 1000000};
    int unread = 0;
    for (int tries = 0; tries < 200 && !isatty(STDERR_FILENO); tries++) {
        if (lseek(STDERR_FILENO, 0, SEEK_CUR) >= 0 || ioctl(STDERR_FILENO, FIONREAD, &unread) != 0)
            return;
        (void)nanosleep(&millisecond, NULL);
        if (unread == 0)
            return;
    }
}

_Noreturn void msv_end_job(int status) {
    (void)fflush(NULL);
    if (end_other_ranks)
        let_launcher_read();
    /* A progress thread may not call MPI. The launcher ends the job when it sees this rank fail. */
    if (end_other_ranks && !msv_in_background)
        end_other_ranks(status);
    _Exit(status);
}

void msv_text_append(char *text, size_t capacity, const char *format, ...) {
    const size_t used = strlen(text);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text + used, capacity - used, format, values);
    va_end(values);
}

bool msv_raise(msv_errors *errors, msv_code code, const char *format, ...) {
    static const char prefix[] = "missive: ";
    memcpy(errors->text, prefix, sizeof prefix);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(errors->text + sizeof prefix - 1, sizeof errors->text - sizeof prefix, format, values);
    va_end(values);
    errors->code = code;
    if (errors->mode == MSV_ERRORS_ABORT) {
        msv_report(errors->text);
        msv_end_job(EXIT_FAILURE);
    }
    return false;
}

bool msv_raise_at(msv_errors *errors, const char *who, const char *call, msv_site site, msv_code code,
                  const char *format, va_list values) {
    char cause[MSV_ERROR_TEXT * 2 / 3];
    (void)vsnprintf(cause, sizeof cause, format, values);
    char in_job[32];
    (void)snprintf(in_job, sizeof in_job, "rank %d", job_rank);
    return msv_raise(errors, code, "%s\n  %s: %s at %s:%d", cause, who ? who : in_job, call,
                     site.file ? site.file : "?", site.line);
}

bool msv_fail(const char *call, msv_site site, msv_code code, const char *format, ...) {
    va_list values;
    va_start(values, format);
    msv_raise_at(msv_thread_errors(), NULL, call, site, code, format, values);
    va_end(values);
    return false;
}
