/* Keeping an error, or printing it and ending the job. */
#ifndef MSV_BASE_ERROR_H
#define MSV_BASE_ERROR_H

#include "base/compiler.h"

#include <missive/error.h>
#include <stdarg.h>

enum { MSV_ERROR_TEXT = 1536 };

typedef struct msv_errors {
    msv_error_mode mode;
    msv_code code;
    char text[MSV_ERROR_TEXT];
} msv_errors;

/* The record of this thread's calls that have no communicator. */
msv_errors *msv_thread_errors(void);

/* Keeps "missive: " and the text, or ends the job with it. Gives false, for `return msv_raise(...)`. */
MSV_COLD bool msv_raise(msv_errors *errors, msv_code code, const char *format, ...) MSV_PRINTF(3, 4);

/* The same in the standard form: the cause, then the call and its site. `who` names the rank; NULL stands
 * for its number in the job. */
MSV_COLD bool msv_raise_at(msv_errors *errors, const char *who, const char *call, msv_site site,
                           msv_code code, const char *format, va_list values) MSV_PRINTF(6, 0);

/* Raises the error of a call that has no communicator. */
MSV_COLD bool msv_fail(const char *call, msv_site site, msv_code code, const char *format, ...)
    MSV_PRINTF(4, 5);

/* Writes a line to standard error in one piece, since launchers interleave and drop partial output. */
void msv_write_line(const char *text);
/* The same, through the writer that has been set, which may spell out the sites in the text. */
void msv_report(const char *text);
void msv_set_report_writer(void (*writer)(const char *text));

_Noreturn void msv_end_job(int status);

/* Tells this layer the rank in the job, and how to end the other ranks. */
void msv_set_job(int rank, void (*end)(int status));

/* The site that a call reports: its `.site` option if that is set. `options` may be NULL. */
#define MSV_SITE(options, here) ((options) && (options)->site.file ? (options)->site : (here))

/* Appends to the string in `text`, cutting what does not fit. */
void msv_text_append(char *text, size_t capacity, const char *format, ...) MSV_PRINTF(3, 4);

#endif
