/* Counting the bytes of a status in other elements. */
#ifndef MSV_DATA_COUNT_H
#define MSV_DATA_COUNT_H

#include <missive/core.h>

/* Sets `count` from `bytes`. If they are no whole number of elements, raises the error of `call` and sets
 * `error`. */
void msv_count_elements(msv_status *status, size_t element_size, const char *call, msv_site site);

#endif
