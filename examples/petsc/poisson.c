/* Missive inside a program that PETSc starts, and that also calls raw MPI. PETSc solves -u'' = pi^2 sin(pi x)
 * with u = 0 at both ends. Missive adopts PETSc's communicator, finds the worst error and collects the
 * solution. PETSc and raw MPI each confirm one of its results. */
#include <missive/mpi.h>
#include <petscksp.h>

enum { POINTS = 200 };

static const double spacing = 1.0 / (POINTS + 1);

static double exact_at(PetscInt point) {
    return PetscSinReal(PETSC_PI * spacing * (double)(point + 1));
}

static PetscErrorCode assemble(Mat *matrix, Vec *load) {
    PetscInt first, end;
    PetscFunctionBeginUser;
    PetscCall(
        MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, POINTS, POINTS, 3, NULL, 2, NULL, matrix));
    PetscCall(MatCreateVecs(*matrix, NULL, load));
    PetscCall(MatGetOwnershipRange(*matrix, &first, &end));
    for (PetscInt row = first; row < end; row++) {
        /* PETSc skips a negative column. */
        const PetscInt columns[] = {row - 1, row, row + 1 < POINTS ? row + 1 : -1};
        const PetscScalar weights[] = {-1, 2, -1};
        PetscCall(MatSetValues(*matrix, 1, &row, 3, columns, weights, INSERT_VALUES));
        PetscCall(VecSetValue(*load, row, PetscSqr(PETSC_PI * spacing) * exact_at(row), INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(VecAssemblyBegin(*load));
    PetscCall(VecAssemblyEnd(*load));
    PetscFunctionReturn(0);
}

static PetscErrorCode solve(Vec *solution) {
    Mat matrix;
    Vec load;
    KSP solver;
    PetscFunctionBeginUser;
    PetscCall(assemble(&matrix, &load));
    PetscCall(VecDuplicate(load, solution));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetType(solver, KSPCG));
    PetscCall(KSPSetTolerances(solver, 1e-12, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(KSPSolve(solver, load, *solution));
    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&load));
    PetscCall(MatDestroy(&matrix));
    PetscFunctionReturn(0);
}

static PetscErrorCode report(msv_comm *comm, Vec solution) {
    PetscInt first, end;
    const PetscScalar *mine;
    msv_vec(PetscScalar) whole = {0};
    double my_error = 0;
    PetscFunctionBeginUser;
    PetscCall(VecGetOwnershipRange(solution, &first, &end));
    PetscCall(VecGetArrayRead(solution, &mine));
    for (PetscInt point = first; point < end; point++)
        my_error = PetscMax(my_error, PetscAbsReal(mine[point - first] - exact_at(point)));

    /* A raw request may stay open across Missive's calls, on the same communicator. */
    double raw_error;
    MPI_Request raw;
    PetscCallMPI(MPI_Iallreduce(&my_error, &raw_error, 1, MPI_DOUBLE, MPI_MAX, msv_to_mpi(comm), &raw));
    const double error = msv_max(comm, my_error);
    msv_allgatherv(comm, msv_span(mine, end - first), msv_into(&whole));
    PetscCallMPI(MPI_Wait(&raw, MPI_STATUS_IGNORE));
    PetscCall(VecRestoreArrayRead(solution, &mine));

    PetscInt peak_at;
    PetscReal peak;
    PetscCall(VecMax(solution, &peak_at, &peak));
    if (error != raw_error || error > spacing * spacing || whole.len != POINTS || whole.data[peak_at] != peak)
        msv_abort(1, "wrong: an error of %g (raw MPI finds %g), over %zu points", error, raw_error,
                  whole.len);
    msv_print(comm, "%zu points on %d ranks: peak %.6f, worst error %.2e\n", whole.len, msv_size(comm), peak,
              error);
    msv_vec_free(&whole);
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    Vec solution;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    msv_comm *comm = msv_from_mpi(PETSC_COMM_WORLD, .name = "petsc");
    PetscCall(solve(&solution));
    PetscCall(report(comm, solution));
    PetscCall(VecDestroy(&solution));
    msv_comm_free(comm);
    PetscCall(PetscFinalize());
    return 0;
}
