#include "ledger.h"

#include <malloc.h>
#include <missive.h>
#include <stdlib.h>

static void *allocate(size_t bytes, size_t alignment, void *context) {
    ledger *account = context;
    if (bytes == 0 || alignment == 0 || (alignment & (alignment - 1)))
        msv_abort(EXIT_FAILURE, "the allocator was asked for %zu bytes aligned to %zu", bytes, alignment);
    account->requests++;
    if (account->requests >= account->refuse_first && account->requests <= account->refuse_last) {
        account->refused++;
        return NULL;
    }
    void *block = NULL;
    if (posix_memalign(&block, alignment, bytes) != 0)
        return NULL;
    account->blocks++;
    account->bytes += (ptrdiff_t)malloc_usable_size(block);
    if (account->bytes > account->peak_bytes)
        account->peak_bytes = account->bytes;
    return block;
}

static void release(void *block, void *context) {
    ledger *account = context;
    if (!block)
        msv_abort(EXIT_FAILURE, "the allocator was asked to free NULL");
    account->blocks--;
    account->bytes -= (ptrdiff_t)malloc_usable_size(block);
    free(block);
}

void ledger_open(ledger *account) {
    *account = (ledger){0};
    ledger_resume(account);
}

void ledger_resume(ledger *account) {
    msv_set_allocator(&(msv_allocator){allocate, release, account});
}

void ledger_close(void) {
    msv_set_allocator(NULL);
}

void ledger_refuse(ledger *account, size_t nth, bool all_later) {
    account->refuse_first = account->requests + nth;
    account->refuse_last = all_later ? SIZE_MAX : account->refuse_first;
    if (nth == 0)
        account->refuse_last = 0;
}
