/* Reporting what the program has left behind. */
#ifndef MSV_OPS_COMM_LEAKS_H
#define MSV_OPS_COMM_LEAKS_H

#include "ops/call/call.h"

/* Each raises the error on the call that closes the communicator. The second drops the messages. */
void msv_report_requests(msv_call *call);
void msv_report_messages(msv_call *call);
/* Appends both to the string in `text`, and raises nothing. */
void msv_leaks_describe(const msv_comm *comm, char *text, size_t capacity);

/* Has the process's exit fail, with a report, if it would succeed while MPI is still running, or with
 * something left on a communicator that MPI_Finalize did not close. */
void msv_watch_exit(msv_context *context, const char *init_name, msv_site init_site);

#endif
