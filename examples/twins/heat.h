/* Heat diffusion on a periodic square plate: the local steps, and the analytic answer. */
#pragma once

#include <math.h>
#include <missive.h>
#include <stdio.h>

#define DIFFUSIVITY 0.2 /* in cells squared a step; the scheme is stable up to 0.25 */
enum { SPOTS = 16, REPORTS = 10 };

typedef msv_vec(double) temperatures;

typedef struct heat {
    size_t size;            /* cells along an edge */
    size_t step, last_step; /* a run that does not start at step 0 loads the checkpoint */
    size_t planned_steps;   /* of all runs together, for the progress shown; 0 shows none */
    const char *checkpoint; /* saved after the last step; may be NULL */
    size_t count[2];        /* the rows and columns of this rank's tile */
    temperatures now, next; /* the tile, inside one layer of ghosts */
    temperatures whole;     /* on rank 0, after the last step */
} heat;

/* A bell curve along one axis, with its images in the neighbouring periods. */
static inline double bell(double distance, double variance, double period) {
    double sum = 0;
    for (int image = -1; image <= 1; image++)
        sum += exp(-pow(distance + image * period, 2) / (2 * variance));
    return sum;
}

/* Adds the exact temperature to a box of cells. Hot spots lie on a spiral, and each spreads as a bell curve.
 */
static inline void add_analytic(const heat *h, const size_t start[2], const size_t count[2], double *cells,
                                size_t stride) {
    const double size = (double)h->size;
    temperatures across = {0};
    msv_vec_reserve(&across, count[1]);
    for (int spot = 0; spot < SPOTS; spot++) {
        const double radius = size * (0.06 + 0.024 * spot);
        const double row = size / 2 + radius * sin(2.4 * spot);
        const double column = size / 2 + radius * cos(2.4 * spot);
        const double first_variance = pow(size * (0.02 + 0.001 * spot), 2);
        const double variance = first_variance + 2 * DIFFUSIVITY * (double)h->step;
        for (size_t j = 0; j < count[1]; j++)
            across.data[j] = bell((double)(start[1] + j) - column, variance, size);
        for (size_t i = 0; i < count[0]; i++) {
            const double down = bell((double)(start[0] + i) - row, variance, size);
            for (size_t j = 0; j < count[1]; j++)
                cells[i * stride + j] += 100 * first_variance / variance * down * across.data[j];
        }
    }
    msv_vec_free(&across);
}

static inline void make_cold(temperatures *cells, size_t count) {
    msv_vec_reserve(cells, count);
    for (cells->len = 0; cells->len < count; cells->len++)
        cells->data[cells->len] = 0;
}

static inline void take_tile(heat *h, const size_t start[2], const size_t count[2]) {
    const size_t stride = count[1] + 2;
    h->count[0] = count[0];
    h->count[1] = count[1];
    make_cold(&h->now, (count[0] + 2) * stride);
    make_cold(&h->next, h->now.len);
    if (h->step == 0)
        add_analytic(h, start, count, h->now.data + stride + 1, stride);
}

static inline void diffuse(heat *h) {
    const size_t rows = h->count[0];
    const size_t columns = h->count[1];
    double(*restrict u)[columns + 2] = (void *)h->now.data;
    double(*restrict next)[columns + 2] = (void *)h->next.data;
    for (size_t i = 1; i <= rows; i++)
        for (size_t j = 1; j <= columns; j++)
            next[i][j] =
                u[i][j] + DIFFUSIVITY * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * u[i][j]);
    const temperatures older = h->now;
    h->now = h->next;
    h->next = older;
    h->step++;
}

static inline bool report_is_due(const heat *h) {
    return h->planned_steps && h->step * REPORTS % h->planned_steps < REPORTS;
}

static inline double hottest(const heat *h) {
    double most = 0;
    for (size_t i = 1; i <= h->count[0]; i++)
        for (size_t j = 1; j <= h->count[1]; j++)
            most = fmax(most, h->now.data[i * (h->count[1] + 2) + j]);
    return most;
}

static inline void report(const heat *h, int rank, double hottest_anywhere) {
    if (rank != 0)
        return;
    printf("  [%-20.*s] step %5zu of %zu, hottest cell %5.1f\n", (int)(20 * h->step / h->planned_steps),
           "####################", h->step, h->planned_steps, hottest_anywhere);
    fflush(stdout);
}

/* The largest distance of the whole plate from the analytic answer, in degrees. */
static inline double heat_error(const heat *h) {
    temperatures exact = {0};
    make_cold(&exact, h->size * h->size);
    add_analytic(h, (size_t[]){0, 0}, (size_t[]){h->size, h->size}, exact.data, h->size);
    double worst = h->whole.len == exact.len ? 0 : INFINITY;
    for (size_t i = 0; i < h->whole.len && isfinite(worst); i++) {
        const double error = fabs(h->whole.data[i] - exact.data[i]);
        worst = error <= worst ? worst : error;
    }
    msv_vec_free(&exact);
    return worst;
}

/* The scheme is of second order in the width of a cell. Its error peaks near 5300 / size^2, early in a run.
 */
static inline double heat_tolerance(const heat *h) {
    return 6000 / pow((double)h->size, 2);
}

static inline void heat_free(heat *h) {
    msv_vec_free(&h->now);
    msv_vec_free(&h->next);
    msv_vec_free(&h->whole);
}
