#include "report/plot.h"

#include "harness/job.h"

#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Told apart under the common forms of colour blindness too. */
const char *const bench_colours[BENCH_COLOURS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7"};

static FILE *scratch_file(void) {
    FILE *file = tmpfile();
    if (!file)
        bench_refuse("cannot make a temporary file: %s", strerror(errno));
    return file;
}

static void run_gnuplot(FILE *script, FILE *picture) {
    char program[] = "gnuplot";
    char no_start_up_files[] = "-d";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(script), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO);
    pid_t child = 0;
    const int fault =
        posix_spawnp(&child, program, &actions, NULL, (char *[]){program, no_start_up_files, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (fault)
        bench_refuse("cannot run gnuplot, which draws the plots: %s", strerror(fault));
    int status = 0;
    if (waitpid(child, &status, 0) < 0 || status != 0)
        bench_refuse("gnuplot failed to draw a plot");
}

/* Closes the script. */
static void draw(FILE *page, FILE *script) {
    if (fflush(script) != 0 || fseek(script, 0, SEEK_SET) != 0)
        bench_refuse("cannot write a temporary file: %s", strerror(errno));
    FILE *picture = scratch_file();
    run_gnuplot(script, picture);
    (void)fseek(picture, 0, SEEK_SET);
    char *line = NULL;
    size_t capacity = 0;
    for (bool begun = false; getline(&line, &capacity, picture) > 0;) {
        begun = begun || strncmp(line, "<svg", 4) == 0;
        if (begun)
            (void)fputs(line, page);
    }
    free(line);
    (void)fclose(picture);
    (void)fclose(script);
}

/* NaN where a logarithmic axis has no place for it. */
static double value_of(const bench_cell *cell, bench_quantity quantity, bool missive) {
    const double *const pairs[] = {cell->latency, cell->bandwidth, cell->speed_up, cell->overlap};
    const double value = pairs[quantity][missive];
    return cell->size && (value > 0 || quantity == BENCH_OVERLAP_RATIO) ? value : NAN;
}

typedef struct bounds {
    double least_size, greatest_size, least, greatest;
} bounds;

static void widen(bounds *range, const bench_line *line, bench_quantity quantity, bool missive) {
    for (const bench_cell *cell = line->cells; cell < line->cells + line->count; cell++) {
        const double value = value_of(cell, quantity, missive);
        if (!isnan(value))
            *range = (bounds){fmin(range->least_size, (double)cell->size),
                              fmax(range->greatest_size, (double)cell->size), fmin(range->least, value),
                              fmax(range->greatest, value)};
    }
}

static const bounds empty = {NAN, NAN, NAN, NAN};

/* Sizes are drawn by their logarithm to base 2. */
static FILE *open_script(const bounds *range) {
    FILE *script = scratch_file();
    const double left = log2(range->least_size) - 0.3;
    const double right = log2(range->greatest_size) + 0.3;
    (void)fprintf(script,
                  "set terminal svg size 520,340 dynamic noenhanced font 'sans-serif,13'\n"
                  "unset key\nset border lc '#888888'\nset tics nomirror out textcolor '#222222'\n"
                  "set xlabel 'length in bytes'\nset xrange [%g:%g]\nset xtics (",
                  left - 0.5, right + 0.5);
    const int step = 1 + (int)((right - left) / 8);
    const char *comma = "";
    for (int power = (int)fmax(0, ceil(left - 0.5)); power <= right + 0.5; power += step, comma = ",")
        (void)fprintf(script, "%s'%d%.1s' %d", comma, 1 << power % 10,
                      power < 10 ? "" : &" KMGTP"[power / 10], power);
    (void)fprintf(script, ")\n");
    return script;
}

static void set_value_axis(FILE *script, const bounds *range, bench_quantity quantity) {
    static const char *const labels[] = {"median time in us", "10^6 B/s, at the best time",
                                         "MPI time / Missive time"};
    (void)fprintf(script, "set grid lc '#cccccc'\nset ylabel '%s'\nset format y '%%g'\n", labels[quantity]);
    if (quantity == BENCH_SPEED_UP)
        (void)fprintf(script,
                      "set yrange [0:%g]\nset arrow from graph 0, first 1 to graph 1, first 1 nohead\n",
                      1.1 * fmax(range->greatest, 1));
    else
        (void)fprintf(script, "set logscale y\nset yrange [1e%d:1e%d]\n", (int)floor(log10(range->least)),
                      (int)floor(log10(range->greatest)) + 1);
}

static bool has_values(const bench_line *line, bench_quantity quantity, bool missive) {
    bounds range = empty;
    widen(&range, line, quantity, missive);
    return !isnan(range.least);
}

static void print_curves(FILE *script, const bench_line *lines, size_t count, bench_quantity quantity) {
    const char *lead = "plot";
    for (size_t curve = 0; curve < 2 * count; curve++) {
        if (!has_values(&lines[curve / 2], quantity, curve % 2))
            continue;
        (void)fprintf(script, "%s '-' with linespoints lc '%s' lw 1.8 %s", lead, bench_colours[curve / 2],
                      curve % 2 ? "pt 7 ps 0.3" : "dt (3,3) pt 6 ps 0.3");
        lead = ",";
    }
    for (size_t curve = 0; curve < 2 * count; curve++) {
        const bench_line *line = &lines[curve / 2];
        if (!has_values(line, quantity, curve % 2))
            continue;
        for (const bench_cell *cell = line->cells; cell < line->cells + line->count; cell++)
            if (!isnan(value_of(cell, quantity, curve % 2)))
                (void)fprintf(script, "\n%g %g", log2((double)cell->size),
                              value_of(cell, quantity, curve % 2));
        (void)fprintf(script, "\ne");
    }
    (void)fprintf(script, "\n");
}

/* A cell reaches half way to its neighbours. */
static void print_cells(FILE *script, const bench_line *line, size_t row, bench_quantity quantity,
                        bool missive) {
    for (size_t i = 0; i < line->count; i++) {
        const bench_cell *cell = &line->cells[i];
        const double value = value_of(cell, quantity, missive);
        if (isnan(value))
            continue;
        const double middle = log2((double)cell->size);
        const double left = i && cell[-1].size ? log2((double)cell[-1].size) : middle - 1;
        const double right = i + 1 < line->count ? log2((double)cell[1].size) : middle + 1;
        (void)fprintf(script, "%g %zu %g %g %g %g %g\n", middle, row, (left + middle) / 2,
                      (middle + right) / 2, (double)row - 0.5, (double)row + 0.5,
                      quantity == BENCH_SPEED_UP ? log2(value) : value);
    }
}

static void print_map(FILE *script, const bench_plot *plot) {
    const bench_line *lines = plot->lines;
    const size_t count = plot->count;
    const bench_quantity quantity = plot->quantity;
    (void)fprintf(script, "set ylabel '%s'\nset yrange [-0.5:%g]\nset ytics (", plot->parameter,
                  (double)count - 0.5);
    for (size_t row = 0; row < count; row += 1 + count / 12)
        (void)fprintf(script, "%s'%zu' %zu", row ? "," : "", lines[row].cells->parameter, row);
    (void)fprintf(
        script, ")\n%s",
        quantity == BENCH_SPEED_UP
            ? "set palette defined (-3 '#8c2d04', -1 '#f4a582', 0 '#f7f7f7', 1 '#92c5de', 3 '#053061')\n"
              "set cbrange [-3:3]\n"
              "set cbtics ('1/8' -3, '1/4' -2, '1/2' -1, '1x' 0, '2x' 1, '4x' 2, '8x' 3)\n"
            : "set palette defined (0 '#2166ac', 1 '#f7f0d0', 2 '#b2182b')\n"
              "set cbrange [0:2]\nset cbtics 0.5\n");
    (void)fprintf(script, "plot '-' using 1:2:3:4:5:6:7 with boxxyerror fill solid 1 lc palette\n");
    for (size_t row = 0; row < count; row++)
        print_cells(script, &lines[row], row, quantity, plot->missive);
    (void)fprintf(script, "e\n");
}

bool bench_plot_write(FILE *page, const bench_plot *plot, const char *caption) {
    bounds range = empty;
    for (size_t i = 0; i < 2 * plot->count; i++)
        if (!plot->parameter || i % 2 == plot->missive)
            widen(&range, &plot->lines[i / 2], plot->quantity, i % 2);
    if (isnan(range.least))
        return false;
    FILE *script = open_script(&range);
    if (plot->parameter) {
        print_map(script, plot);
    } else {
        set_value_axis(script, &range, plot->quantity);
        print_curves(script, plot->lines, plot->count, plot->quantity);
    }
    (void)fputs("<figure>", page);
    draw(page, script);
    (void)fprintf(page, "<figcaption>%s</figcaption></figure>\n", caption);
    return true;
}
