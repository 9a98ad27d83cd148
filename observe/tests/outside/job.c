/* Writes 50 flushed checkpoints from all ranks, and ends badly.
 *
 * Usage: job FILE kill|term|abort|hang. With `hang`, rank 1 stays out of the next flush. */

#include <hdf5.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access);

    static double values[1000];
    hid_t space = H5Screate_simple(2, (hsize_t[]){size, 1000}, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){rank, 0}, NULL, (hsize_t[]){1, 1000}, NULL);
    for (int step = 0; step < 50; step++) {
        char name[32];
        snprintf(name, sizeof name, "step_%d", step);
        hid_t field = H5Dcreate2(file, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        H5Dwrite(field, H5T_NATIVE_DOUBLE, H5S_BLOCK, space, H5P_DEFAULT, values);
        H5Dclose(field);
        H5Fflush(file, H5F_SCOPE_GLOBAL);
    }
    MPI_Barrier(MPI_COMM_WORLD);

    if (!strcmp(argv[2], "kill"))
        raise(SIGKILL);
    if (!strcmp(argv[2], "term"))
        raise(SIGTERM);
    if (!strcmp(argv[2], "abort"))
        MPI_Abort(MPI_COMM_WORLD, 1);
    if (rank == 1)
        sleep(600);
    H5Fflush(file, H5F_SCOPE_GLOBAL);
    return 1;
}
