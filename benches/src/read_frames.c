/* engine/examples/read_frames.rs, on libhdf5. It reuses its buffer and its dataspaces. */

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc != 3 || H5open() < 0)
        return 2;
    double start = now();
    hid_t file = H5Fopen(argv[1], H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t frames = H5Dopen2(file, argv[2], H5P_DEFAULT);
    hid_t space = H5Dget_space(frames);
    hsize_t dims[3];
    if (H5Sget_simple_extent_ndims(space) != 3 || H5Sget_simple_extent_dims(space, dims, NULL) < 0)
        return 1;
    hsize_t at[3] = {0}, shape[3] = {1, dims[1], dims[2]};
    hid_t memory = H5Screate_simple(3, shape, NULL);
    unsigned short *frame = malloc(dims[1] * dims[2] * sizeof *frame);
    unsigned long long sum = 0;
    for (; at[0] < dims[0]; at[0]++) {
        H5Sselect_hyperslab(space, H5S_SELECT_SET, at, NULL, shape, NULL);
        if (H5Dread(frames, H5T_NATIVE_USHORT, memory, space, H5P_DEFAULT, frame) < 0)
            return 1;
        sum += frame[dims[1] * dims[2] - 1];
    }
    H5Dclose(frames);
    H5Fclose(file);
    printf("%f %llu\n", now() - start, sum);
    return 0;
}
