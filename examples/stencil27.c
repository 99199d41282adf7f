/* Smooths a wave in a periodic box with a 27-point stencil, which needs the ghosts of edges and corners. The
 * core of each tile is computed while they travel. */
#include <math.h>
#include <missive.h>
#include <stdlib.h>

enum { STEPS = 20 };
static const size_t shape[3] = {48, 40, 56};
static const double weights[3] = {0.25, 0.5, 0.25};

static double wave_number(int axis) {
    return 2 * acos(-1) * (axis + 1) / (double)shape[axis];
}

/* An oblique wave, at a local index. */
static double wave(msv_darray *box, const size_t at[3]) {
    double phase = 0;
    for (int axis = 0; axis < 3; axis++)
        phase += wave_number(axis) * (double)(box->start[axis] + at[axis] - box->low[axis]);
    return sin(phase);
}

/* The cells from `first` up to, but without, `end` of one row. */
static void smooth_row(msv_darray *box, double *from, double *to, size_t i, size_t j, size_t first,
                       size_t end) {
    double(*u)[box->extent[1]][box->extent[2]] = (void *)from;
    double(*next)[box->extent[1]][box->extent[2]] = (void *)to;
    for (size_t k = first; k < end; k++) {
        double sum = 0;
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++)
                for (int c = 0; c < 3; c++)
                    sum += weights[a] * weights[b] * weights[c] * u[i + a - 1][j + b - 1][k + c - 1];
        next[i][j][k] = sum;
    }
}

/* The cells that read no ghost, or the others. */
static void smooth(msv_darray *box, double *from, double *to, bool core) {
    const size_t *n = box->count;
    for (size_t i = 1; i <= n[0]; i++) {
        for (size_t j = 1; j <= n[1]; j++) {
            const bool crosses_core = i > 1 && i < n[0] && j > 1 && j < n[1] && n[2] > 2;
            if (core && crosses_core) {
                smooth_row(box, from, to, i, j, 2, n[2]);
            } else if (crosses_core) {
                smooth_row(box, from, to, i, j, 1, 2);
                smooth_row(box, from, to, i, j, n[2], n[2] + 1);
            } else if (!core) {
                smooth_row(box, from, to, i, j, 1, n[2] + 1);
            }
        }
    }
}

/* Adds a multiple of the wave, and gives the sum of the magnitudes that result. */
static double add_wave(msv_darray *box, double *cells, double amplitude) {
    double(*u)[box->extent[1]][box->extent[2]] = (void *)cells;
    double sum = 0;
    for (size_t i = 1; i <= box->count[0]; i++)
        for (size_t j = 1; j <= box->count[1]; j++)
            for (size_t k = 1; k <= box->count[2]; k++)
                sum += fabs(u[i][j][k] += amplitude * wave(box, (size_t[]){i, j, k}));
    return sum;
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    msv_grid *grid = msv_grid_new(world, msv_ints(0, 0, 0), .periodic = {true, true, true});
    msv_darray *box = msv_darray_new(grid, double, msv_span(shape, 3), .ghosts = 1, .align = 8);
    msv_plan *halo = msv_plan_halo(box, .corners = true);
    double *u = calloc(box->elements, sizeof *u);
    double *next = calloc(box->elements, sizeof *next);
    if (!u || !next)
        msv_abort(1, "out of memory");

    add_wave(box, u, 1);
    for (int step = 0; step < STEPS; step++) {
        msv_plan_begin(halo, msv_span(u, box->elements));
        smooth(box, u, next, true);
        msv_plan_end(halo);
        smooth(box, u, next, false);
        double *older = u;
        u = next;
        next = older;
    }

    /* A wave keeps its form, and each step shrinks it by a known factor. */
    double amplitude = 1;
    for (int axis = 0; axis < 3; axis++)
        amplitude *= pow(weights[1] + 2 * weights[0] * cos(wave_number(axis)), STEPS);
    const double error = msv_sum(world, add_wave(box, u, -amplitude));
    const bool right = error < 1e-9;
    msv_print(
        world, "%d steps on %d x %d x %d ranks shrank the wave to %.4f, with errors that sum to %.1e: %s\n",
        STEPS, grid->shape[0], grid->shape[1], grid->shape[2], amplitude, error, right ? "right" : "WRONG");
    free(u);
    free(next);
    msv_plan_free(halo);
    msv_darray_free(box);
    msv_grid_free(grid);
    msv_finalize();
    return !right;
}
