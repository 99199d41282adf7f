/* A wait, in words. */
#ifndef MSV_OPS_CHECK_WAIT_TEXT_H
#define MSV_OPS_CHECK_WAIT_TEXT_H

#include "ops/call/request.h"

/* "msv_recv at a.c:7 waits for a message with tag 0 from rank 1". Ranks have their numbers in the job. */
void msv_waiting_describe(const msv_waiting *waiting, char *text, size_t capacity);

#endif
