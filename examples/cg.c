/* Conjugate gradients for Poisson's equation on a square, with its rows divided among the ranks.
 *
 * The dot products are the only sums that cross ranks. They are exact, so every residual has the same bits on
 * any number of ranks. To check that, each rank also solves the whole problem alone. */
#include <missive.h>

#include <math.h>
#include <string.h>

enum { SIDE = 40, MOST_STEPS = 400 };

typedef double row[SIDE];

typedef struct history {
    int steps;
    double residuals[MOST_STEPS];
    double error; /* the largest difference from the true solution */
} history;

/* The solution that the right-hand side is made from. It is 0 on the boundary. */
static double solution(int i, int j) {
    return i < 0 || i >= SIDE || j < 0 || j >= SIDE ? 0 : 1.0 / (1 + (7 * i + 13 * j) % 29);
}

/* out = A p, where p has a ghost row at each end. */
static void apply(msv_comm *comm, int rows, row *p, row *out) {
    const int me = msv_rank(comm);
    const int up = me > 0 ? me - 1 : MSV_NOBODY;
    const int down = me + 1 < msv_size(comm) ? me + 1 : MSV_NOBODY;
    msv_sendrecv(comm, msv_one(p[0]), up, msv_one(p[rows]), down);
    msv_sendrecv(comm, msv_one(p[rows - 1]), down, msv_one(p[-1]), up);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < SIDE; j++)
            out[i][j] = 4 * p[i][j] - p[i - 1][j] - p[i + 1][j] - (j > 0 ? p[i][j - 1] : 0) -
                        (j + 1 < SIDE ? p[i][j + 1] : 0);
}

static double dot(msv_comm *comm, int rows, row *a, row *b) {
    return msv_dot_exact(comm, msv_as(double, msv_span(a, rows)), msv_as(double, msv_span(b, rows)));
}

/* out = a + factor * b */
static void add_scaled(int rows, row *out, row *a, double factor, row *b) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < SIDE; j++)
            out[i][j] = a[i][j] + factor * b[i][j];
}

static history solve(msv_comm *comm) {
    const int first = SIDE * msv_rank(comm) / msv_size(comm);
    const int rows = SIDE * (msv_rank(comm) + 1) / msv_size(comm) - first;
    row x[SIDE] = {{0}};
    row residual[SIDE];
    row image[SIDE];
    row with_ghosts[SIDE + 2] = {{0}};
    row *direction = &with_ghosts[1];

    for (int i = 0; i < rows; i++)
        for (int j = 0; j < SIDE; j++)
            direction[i][j] = solution(first + i, j);
    apply(comm, rows, direction, residual);
    memcpy(direction, residual, rows * sizeof(row));

    history result = {0};
    double square = dot(comm, rows, residual, residual);
    while (square > 1e-22 && result.steps < MOST_STEPS) {
        apply(comm, rows, direction, image);
        const double length = square / dot(comm, rows, direction, image);
        add_scaled(rows, x, x, length, direction);
        add_scaled(rows, residual, residual, -length, image);
        const double before = square;
        square = dot(comm, rows, residual, residual);
        add_scaled(rows, direction, residual, square / before, direction);
        result.residuals[result.steps++] = sqrt(square);
    }

    for (int i = 0; i < rows; i++)
        for (int j = 0; j < SIDE; j++) {
            const double error = fabs(x[i][j] - solution(first + i, j));
            result.error = error <= result.error ? result.error : isnan(error) ? HUGE_VAL : error;
        }
    result.error = msv_max(comm, result.error);
    return result;
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    if (msv_size(world) > SIDE)
        msv_abort(1, "%d rows cannot be divided among %d ranks", SIDE, msv_size(world));

    const history together = solve(world);
    const history alone = solve(msv_split(world, msv_rank(world)));

    for (int step = 0; step < together.steps; step++)
        msv_print(world, "step %3d: residual %.17g\n", step + 1, together.residuals[step]);
    if (together.error > 1e-9)
        msv_abort(1, "the solution is off by %g", together.error);
    if (memcmp(together.residuals, alone.residuals, sizeof alone.residuals) != 0)
        msv_abort(1, "the residuals differ from those on one rank");
    msv_print(world, "solved in %d steps, with the same residuals as on one rank\n", together.steps);
    msv_finalize();
    return 0;
}
