/* Plots, drawn by gnuplot as SVG. Its scripts hold numbers and this file's own words, and never text from
 * a result file: captions and legends are the page's job. */
#ifndef BENCH_REPORT_PLOT_H
#define BENCH_REPORT_PLOT_H

#include <stdbool.h>
#include <stdio.h>

/* Both libraries at one size and one parameter. What was not measured is NaN. */
typedef struct bench_cell {
    size_t parameter, size;
    double latency[2], bandwidth[2], overlap[2]; /* MPI's, then Missive's */
    double speed_up[2];                          /* the same; only Missive has one */
} bench_cell;

/* A benchmark's cells at one parameter, by size. */
typedef struct bench_line {
    const bench_cell *cells;
    size_t count;
} bench_line;

typedef enum bench_quantity {
    BENCH_LATENCY,
    BENCH_BANDWIDTH,
    BENCH_SPEED_UP,
    BENCH_OVERLAP_RATIO
} bench_quantity;

enum { BENCH_COLOURS = 4 };
extern const char *const bench_colours[BENCH_COLOURS];

/* Each writes an <svg> element and gives true, or gives false if there is nothing to draw. */

/* Up to BENCH_COLOURS lines, each in its colour; MPI's are dashed. */
bool bench_plot_curves(FILE *page, const bench_line *lines, size_t count, bench_quantity quantity);
/* One library's quantity as colour, over size and parameter. */
bool bench_plot_map(FILE *page, const bench_line *lines, size_t count, bench_quantity quantity, bool missive);

#endif
