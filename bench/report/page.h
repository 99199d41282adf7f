/* Results as one HTML page, which needs no other file and runs no script. */
#ifndef BENCH_REPORT_PAGE_H
#define BENCH_REPORT_PAGE_H

#include "report/results.h"

/* The samples must be sorted. */
void bench_page_write(FILE *page, const bench_results *results, const char *title);
/* Whether the file is such a page. */
bool bench_is_page(FILE *file);

#endif
