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

typedef struct bench_plot {
    const bench_line *lines;
    size_t count;
    bench_quantity quantity;
    /* Without this, up to BENCH_COLOURS lines are drawn as curves, each in its colour, with MPI's dashed.
     * With it, one library's quantity is drawn as colour over size and parameter, on an axis of this name. */
    const char *parameter;
    bool missive; /* which library, in a map */
} bench_plot;

/* Writes a <figure> and gives true, or gives false if there is nothing to draw. The caption and the name of
 * the parameter must be the program's own words. */
bool bench_plot_write(FILE *page, const bench_plot *plot, const char *caption);

#endif
