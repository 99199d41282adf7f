/* A plain MPI program, to be run with missive-run and without. It finds the temperature of an evenly heated
 * rod by conjugate gradients. With so few points on each rank, messages and sums take most of its time. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { POINTS = 100, SOLVES = 200 };

static int rank, ranks;

static double dot(const double *a, const double *b) {
    double sum = 0;
    for (int i = 1; i <= POINTS; i++)
        sum += a[i] * b[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static void apply_laplacian(double *in, double *out) {
    const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    const int right = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(&in[1], 1, MPI_DOUBLE, left, 0, &in[POINTS + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(&in[POINTS], 1, MPI_DOUBLE, right, 0, &in[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 1; i <= POINTS; i++)
        out[i] = 2 * in[i] - in[i - 1] - in[i + 1];
}

/* Gives the largest error. The answer is a parabola. */
static double solve(void) {
    double heat[POINTS + 2] = {0}, residual[POINTS + 2] = {0}, direction[POINTS + 2] = {0},
                         image[POINTS + 2] = {0};
    for (int i = 1; i <= POINTS; i++)
        residual[i] = direction[i] = 2;
    double norm = dot(residual, residual);
    for (int iteration = 0; iteration < POINTS * ranks && norm > 1e-16; iteration++) {
        apply_laplacian(direction, image);
        const double step = norm / dot(direction, image);
        for (int i = 1; i <= POINTS; i++) {
            heat[i] += step * direction[i];
            residual[i] -= step * image[i];
        }
        const double before = norm;
        norm = dot(residual, residual);
        for (int i = 1; i <= POINTS; i++)
            direction[i] = residual[i] + norm / before * direction[i];
    }
    double error = 0;
    for (int i = 1; i <= POINTS; i++) {
        const double x = rank * POINTS + i;
        error = fmax(error, fabs(heat[i] / (x * (ranks * POINTS + 1 - x)) - 1));
    }
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return error;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double error = solve();
    const double start = MPI_Wtime();
    for (int i = 0; i < SOLVES; i++)
        error = fmax(error, solve());
    const int is_right = error < 1e-9;
    if (rank == 0)
        printf("%d solves on %d ranks in %.1f ms: %s\n", SOLVES, ranks, 1e3 * (MPI_Wtime() - start),
               is_right ? "right" : "WRONG");
    MPI_Finalize();
    return !is_right;
}
