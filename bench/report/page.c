#include "report/page.h"

#include "harness/payload.h"
#include "report/plot.h"
#include "sweep/sweep.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* bench_is_page() knows the pages of every release by these two. */
#define OPENING                                               \
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n" \
    "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n<title>"
#define LAST_RULE ".slower .bar{background:#b2182b}"

static const char style[] =
    "body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:1500px;margin:2em auto;"
    "padding:0 1em;overflow-wrap:anywhere}"
    "h2{border-top:2px solid #ccc;padding-top:.6em;margin-top:1.6em}"
    ".about::first-letter{text-transform:uppercase}nav a{margin-right:1em;display:inline-block}"
    "table{border-collapse:collapse;margin:.5em 0;font-variant-numeric:tabular-nums;display:block;"
    "overflow-x:auto;overflow-wrap:normal}"
    "td,th{padding:.1em .7em;text-align:right;border-bottom:1px solid #eee}"
    ".text,.facts td,.facts th{text-align:left}"
    ".plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(420px,100%),1fr));gap:1em}"
    "figure{margin:0}figcaption{text-align:center;font-size:14px}svg{width:100%;pointer-events:none}"
    ".key{display:inline-block;width:2em;border-top:3px solid;margin:0 .4em .25em 1em}"
    ".bar{display:inline-block;height:.8em;background:#0072b2}.slower{color:#b2182b}" LAST_RULE;

/* As fprintf, for the conversions %s, which is escaped; %z, a size_t; and %f, a double, blank if NaN. */
static void html(FILE *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%') {
            (void)fputc(*at, page);
        } else if (*++at == 'z') {
            (void)fprintf(page, "%zu", va_arg(arguments, size_t));
        } else if (*at == 'f') {
            const double number = va_arg(arguments, double);
            if (!isnan(number))
                (void)fprintf(page, "%.3f", number);
        } else {
            for (const char *text = va_arg(arguments, const char *); *text; text++)
                (void)fprintf(page, strchr("<>&\"'", *text) ? "&#%d;" : "%c", *text);
        }
    }
    va_end(arguments);
}

/* One run of one benchmark. */
typedef struct grid {
    bench_cell *cells;
    bench_line *lines; /* one for each parameter */
    size_t cell_count, line_count;
} grid;

static void add_cell(grid *self, const bench_sample *mpi, const bench_sample *missive) {
    const bench_sample *samples[] = {mpi, missive};
    bench_cell *cell = &self->cells[self->cell_count++];
    for (size_t i = 0; i < 2; i++) {
        cell->latency[i] = samples[i] ? samples[i]->median : NAN;
        cell->bandwidth[i] = samples[i] ? samples[i]->bandwidth : NAN;
        cell->overlap[i] = samples[i] ? samples[i]->overlap : NAN;
        if (samples[i]) {
            cell->parameter = samples[i]->parameter;
            cell->size = samples[i]->size;
        }
    }
    cell->speed_up[0] = NAN;
    /* A length below one block or one element moved nothing. */
    const bool moved = cell->size == 0 || cell->bandwidth[1] > 0 || !isnan(cell->overlap[1]);
    cell->speed_up[1] = moved && cell->latency[1] > 0 ? cell->latency[0] / cell->latency[1] : NAN;
}

/* Merges the two libraries' samples of one parameter by size, and gives the end of them. */
static const bench_sample *add_line(grid *self, const bench_sample *mpi, const bench_sample *last) {
    const size_t parameter = mpi->parameter;
    const bench_sample *middle = mpi;
    while (middle < last && middle->parameter == parameter && !middle->missive)
        middle++;
    const bench_sample *end = middle;
    while (end < last && end->parameter == parameter)
        end++;
    const size_t first_cell = self->cell_count;
    for (const bench_sample *missive = middle; mpi < middle || missive < end;) {
        const size_t size =
            msv_min_size(mpi < middle ? mpi->size : SIZE_MAX, missive < end ? missive->size : SIZE_MAX);
        const bench_sample *a = mpi < middle && mpi->size == size ? mpi++ : NULL;
        const bench_sample *b = missive < end && missive->size == size ? missive++ : NULL;
        add_cell(self, a, b);
    }
    self->lines[self->line_count++] = (bench_line){self->cells + first_cell, self->cell_count - first_cell};
    return end;
}

static grid make_grid(const bench_sample *samples, size_t count) {
    grid self = {.cells = bench_alloc(count * sizeof *self.cells),
                 .lines = bench_alloc(count * sizeof *self.lines)};
    for (const bench_sample *next = samples; next < samples + count;)
        next = add_line(&self, next, samples + count);
    return self;
}

static void write_plots(FILE *page, const grid *self, const char *parameter) {
    /* Curves for a few parameters, spread from the first to the last. The maps show them all. */
    bench_line shown[BENCH_COLOURS];
    const size_t lines = self->line_count;
    const size_t count = msv_min_size(lines, BENCH_COLOURS);
    html(page, "<p>Raw MPI is dashed, and Missive solid.");
    if (self->cells[self->cell_count - 1].parameter)
        html(page, " By %s:", parameter);
    for (size_t i = 0; i < count; i++) {
        shown[i] = self->lines[count > 1 ? i * (lines - 1) / (count - 1) : 0];
        if (self->cells[self->cell_count - 1].parameter)
            html(page, "<span class=key style=\"color:%s\"></span>%z", bench_colours[i],
                 shown[i].cells->parameter);
    }
    html(page, "</p>\n<div class=plots>\n");
    bench_plot_write(page, &(bench_plot){shown, count, .quantity = BENCH_LATENCY}, "Latency");
    bench_plot_write(page, &(bench_plot){shown, count, .quantity = BENCH_BANDWIDTH}, "Bandwidth");
    bench_plot_write(page,
                     &(bench_plot){self->lines, lines, BENCH_SPEED_UP, lines > 1 ? parameter : NULL, true},
                     "Speed-up: above 1, Missive is faster");
    bench_plot_write(page, &(bench_plot){self->lines, lines, BENCH_OVERLAP_RATIO, parameter, false},
                     "Overlap of raw MPI: 0 is perfect, 1 is serial");
    bench_plot_write(page, &(bench_plot){self->lines, lines, BENCH_OVERLAP_RATIO, parameter, true},
                     "Overlap of Missive: 0 is perfect, 1 is serial");
    html(page, "</div>\n");
}

static void write_cells(FILE *page, const grid *self, bool open) {
    bool overlaps = false;
    for (size_t i = 0; i < self->cell_count; i++)
        overlaps |= !isnan(self->cells[i].overlap[0]) || !isnan(self->cells[i].overlap[1]);
    html(page,
         "<details%s><summary>Medians</summary><table>\n<tr><th>parameter<th>bytes<th>MPI, &micro;s"
         "<th>Missive, &micro;s<th>speed-up",
         open ? " open" : "");
    if (overlaps)
        html(page, "<th>MPI's overlap<th>Missive's overlap");
    for (const bench_cell *cell = self->cells; cell < self->cells + self->cell_count; cell++) {
        html(page, "\n<tr><td>%z<td>%z<td>%f<td>%f<td>%f", cell->parameter, cell->size, cell->latency[0],
             cell->latency[1], cell->speed_up[1]);
        if (overlaps)
            html(page, "<td>%f<td>%f", cell->overlap[0], cell->overlap[1]);
    }
    html(page, "\n</table></details>\n");
}

static bool is_outdated(const bench_run *run) {
    return run->format && run->format < BENCH_FORMAT;
}

static void write_benchmark(FILE *page, const bench_run *run, const bench_sample *samples, size_t count) {
    html(page, "<h3 id=s%z>%s</h3>\n", samples->order, samples->benchmark);
    const bench_sweep *known = (const bench_sweep *)bench_find(BENCH_SWEEPS, samples->benchmark);
    if (known && !is_outdated(run))
        html(page, "<p class=about>%s.</p>\n", known->entry.description);
    const grid self = make_grid(samples, count);
    bool has_lengths = false;
    for (size_t i = 0; i < count; i++)
        has_lengths |= samples[i].size > 0;
    if (has_lengths)
        write_plots(page, &self, known && known->parameter ? known->parameter : "parameter");
    write_cells(page, &self, !has_lengths);
}

/* Writes the rows of one group, and gives their number. */
static size_t write_group(FILE *page, const bench_comparison *rows, size_t most) {
    size_t count = 0;
    size_t rated = 0;
    double logarithms = 0;
    for (; count < most && rows[count].run == rows->run && strcasecmp(rows[count].group, rows->group) == 0;
         count++) {
        if (!isnan(rows[count].ratio)) {
            logarithms += log(rows[count].ratio);
            rated++;
        }
    }
    html(page, "<h3>%s</h3>\n", rows->group);
    if (rated)
        html(page, "<p>Geometric mean of the rival's time over Missive's: <b>%f</b></p>\n",
             exp(logarithms / (double)rated));
    html(page, "<table>\n<tr><th class=text>case<th>ranks<th>bytes<th class=text>rival<th>rival, &micro;s"
               "<th>Missive, &micro;s<th>ratio<th>\n");
    for (const bench_comparison *row = rows; row < rows + count; row++) {
        const size_t pixels = isnan(row->ratio) ? 0 : (size_t)(40 * fmin(row->ratio, 8));
        html(page,
             "<tr%s><td class=text>%s<td>%z<td>%z<td class=text>%s<td>%f<td>%f<td>%f"
             "<td class=text><span class=bar style=\"width:%zpx\"></span>\n",
             row->ratio < 1 ? " class=slower" : "", row->name, row->ranks, row->bytes, row->rival,
             row->rival_time, row->missive_time, row->ratio, pixels);
    }
    html(page, "</table>\n");
    return count;
}

static void write_facts(FILE *page, const bench_run *run, size_t index) {
    html(page, "<h2 id=r%z>%s</h2>\n<table class=facts>\n", index, run->path);
    for (size_t i = 0; i < BENCH_FACT_COUNT; i++)
        if (run->facts[i])
            html(page, "<tr><th>%s<td>%s\n", bench_fact_names[i], run->facts[i]);
    if (run->format)
        html(page, "<tr><th>format<td>%z\n", run->format);
    html(page, "</table>\n");
    if (is_outdated(run))
        html(
            page,
            "<p>These times do not compare with those of later formats. In format 1, <code>bidir</code> gave "
            "the whole exchange, roots rotated, pairs did not synchronise before each iteration, and "
            "the ping-pongs of <code>compare</code> used one array.</p>\n");
}

static void write_contents(FILE *page, const bench_results *results) {
    const bench_sample *samples = results->samples.data;
    const size_t count = results->samples.len;
    html(page, "<nav>\n");
    for (size_t run = 0, i = 0; run < results->runs.len; run++) {
        html(page, "<div><a href=#r%z><b>%s</b></a>", run, results->runs.data[run].path);
        for (; i < count && samples[i].run == run; i += bench_same_benchmark(samples + i, count - i))
            html(page, "<a href=#s%z>%s</a>", samples[i].order, samples[i].benchmark);
        html(page, "</div>\n");
    }
    html(page, "</nav>\n");
}

void bench_page_write(FILE *page, const bench_results *results, const char *title) {
    html(page, OPENING "%s</title>\n<style>%s</style>\n<h1>%s</h1>\n", title, style, title);
    write_contents(page, results);
    const bench_sample *samples = results->samples.data;
    const bench_comparison *rows = results->comparisons.data;
    for (size_t run = 0, sample = 0, row = 0; run < results->runs.len; run++) {
        write_facts(page, &results->runs.data[run], run);
        while (sample < results->samples.len && samples[sample].run == run) {
            const size_t count = bench_same_benchmark(samples + sample, results->samples.len - sample);
            write_benchmark(page, &results->runs.data[run], samples + sample, count);
            sample += count;
        }
        while (row < results->comparisons.len && rows[row].run == run)
            row += write_group(page, rows + row, results->comparisons.len - row);
    }
    html(page, "</html>\n");
}

bool bench_is_page(FILE *file) {
    char start[sizeof OPENING] = "";
    if (fread(start, 1, sizeof start - 1, file) != sizeof start - 1 || strcmp(start, OPENING) != 0)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getline(&line, &capacity, file) > 0)
        found = strstr(line, LAST_RULE "</style>") != NULL;
    free(line);
    return found;
}
