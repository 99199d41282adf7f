/* Heat diffusion on a grid of ranks, from a checkpoint or from the start. Rank 0 gets the whole result.
 * It needs a cell for each rank, and reads only the checkpoints of a little-endian machine. */
#pragma once

#include "heat.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { NPY_HEADER = 128 };

static inline MPI_Datatype box_type(const int sizes[2], const int counts[2], const int starts[2]) {
    MPI_Datatype type;
    MPI_Type_create_subarray(2, sizes, counts, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Where a rank's tile lies in the whole plate. */
static inline MPI_Datatype tile_type(MPI_Comm grid, const int dims[2], int rank, int size, int start[2],
                                     int count[2]) {
    int coords[2];
    MPI_Cart_coords(grid, rank, 2, coords);
    for (int axis = 0; axis < 2; axis++) {
        const int rest = size % dims[axis];
        count[axis] = size / dims[axis] + (coords[axis] < rest);
        start[axis] = size / dims[axis] * coords[axis] + (coords[axis] < rest ? coords[axis] : rest);
    }
    return box_type((int[]){size, size}, count, start);
}

static inline void make_header(char header[NPY_HEADER + 1], int size) {
    char text[NPY_HEADER - 10];
    snprintf(text, sizeof text, "{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", size, size);
    snprintf(header, NPY_HEADER + 1, "\x93NUMPY\1%cv%c%-117s\n", 0, 0, text);
}

static inline void load_with_mpi(MPI_Comm grid, heat *h, MPI_Datatype tile, MPI_Datatype owned) {
    char expected[NPY_HEADER + 1], found[NPY_HEADER];
    make_header(expected, (int)h->size);
    MPI_File file;
    MPI_File_open(grid, h->checkpoint, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_read_all(file, found, NPY_HEADER, MPI_CHAR, MPI_STATUS_IGNORE);
    if (memcmp(found, expected, NPY_HEADER) != 0)
        MPI_Abort(grid, 1);
    MPI_File_set_view(file, NPY_HEADER, MPI_DOUBLE, tile, "native", MPI_INFO_NULL);
    MPI_File_read_all(file, h->now.data, 1, owned, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static inline void save_with_mpi(MPI_Comm grid, int rank, heat *h, MPI_Datatype tile, MPI_Datatype owned) {
    char header[NPY_HEADER + 1], draft[FILENAME_MAX];
    make_header(header, (int)h->size);
    snprintf(draft, sizeof draft, "%s.part", h->checkpoint);
    MPI_File file;
    MPI_File_open(grid, draft, MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
    if (rank == 0)
        MPI_File_write(file, header, NPY_HEADER, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, NPY_HEADER, MPI_DOUBLE, tile, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, h->now.data, 1, owned, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_File_close(&file);
    MPI_Barrier(grid);
    if (rank == 0 && rename(draft, h->checkpoint) != 0)
        MPI_Abort(grid, 1);
}

static inline void heat_with_mpi(MPI_Comm comm, heat *h) {
    int rank, ranks, dims[2] = {0, 0}, up, down, left, right, start[2], count[2];
    MPI_Comm grid;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    MPI_Dims_create(ranks, 2, dims);
    MPI_Cart_create(comm, 2, dims, (int[]){1, 1}, 0, &grid);
    MPI_Cart_shift(grid, 0, 1, &up, &down);
    MPI_Cart_shift(grid, 1, 1, &left, &right);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Datatype tile = tile_type(grid, dims, rank, (int)h->size, start, count);
    const int rows = count[0], columns = count[1], stride = columns + 2;
    MPI_Datatype owned = box_type((int[]){rows + 2, stride}, count, (int[]){1, 1});
    MPI_Datatype column = box_type((int[]){rows + 2, stride}, (int[]){rows, 1}, (int[]){1, 0});
    take_tile(h, (size_t[]){start[0], start[1]}, (size_t[]){rows, columns});
    if (h->step > 0)
        load_with_mpi(grid, h, tile, owned);

    MPI_Request requests[8];
    MPI_Status statuses[8];
    while (h->step < h->last_step) {
        double *u = h->now.data;
        MPI_Irecv(u + 1, columns, MPI_DOUBLE, up, 0, grid, &requests[0]);
        MPI_Irecv(u + (rows + 1) * stride + 1, columns, MPI_DOUBLE, down, 1, grid, &requests[1]);
        MPI_Irecv(u, 1, column, left, 2, grid, &requests[2]);
        MPI_Irecv(u + columns + 1, 1, column, right, 3, grid, &requests[3]);
        MPI_Isend(u + rows * stride + 1, columns, MPI_DOUBLE, down, 0, grid, &requests[4]);
        MPI_Isend(u + stride + 1, columns, MPI_DOUBLE, up, 1, grid, &requests[5]);
        MPI_Isend(u + columns, 1, column, right, 2, grid, &requests[6]);
        MPI_Isend(u + 1, 1, column, left, 3, grid, &requests[7]);
        MPI_Waitall(8, requests, statuses);
        diffuse(h);
        if (report_is_due(h)) {
            double mine = hottest(h), most = 0;
            MPI_Reduce(&mine, &most, 1, MPI_DOUBLE, MPI_MAX, 0, grid);
            report(h, rank, most);
        }
    }
    if (h->checkpoint)
        save_with_mpi(grid, rank, h, tile, owned);

    MPI_Isend(h->now.data, 1, owned, 0, 4, grid, &requests[0]);
    const size_t cells = rank == 0 ? h->size * h->size : 0;
    msv_vec_reserve(&h->whole, cells);
    h->whole.len = cells;
    for (int source = 0; rank == 0 && source < ranks; source++) {
        MPI_Datatype theirs = tile_type(grid, dims, source, (int)h->size, start, count);
        MPI_Recv(h->whole.data, 1, theirs, source, 4, grid, MPI_STATUS_IGNORE);
        MPI_Type_free(&theirs);
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
    MPI_Type_free(&owned);
    MPI_Type_free(&tile);
    MPI_Comm_free(&grid);
}
