/* An allocator that keeps account of Missive's heap, and can refuse a request. It hands out the C library's
 * blocks, so it may be opened and closed at any time. */
#ifndef MODEL_LEDGER_H
#define MODEL_LEDGER_H

#include <stdbool.h>
#include <stddef.h>

/* All figures count from ledger_open(). */
typedef struct ledger {
    size_t requests;
    ptrdiff_t blocks, bytes; /* held now */
    ptrdiff_t peak_bytes;
    size_t refuse_first, refuse_last; /* these requests, counted from 1, get NULL */
    size_t refused;
} ledger;

void ledger_open(ledger *account);
void ledger_close(void);
/* Opens it again, with the figures that it had. */
void ledger_resume(ledger *account);

/* Refuses the `nth` request from now, and with `all_later` those after it too; none if `nth` is 0. */
void ledger_refuse(ledger *account, size_t nth, bool all_later);

#endif
