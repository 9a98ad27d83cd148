/* The first workloads of workloads.py, as a C program with the same arguments and output. */
#include <hdf5.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIDE = 4096, OBJECTS = 3000, ROWS = 10000, WINDOWS = 20000, WIDTH = 16 };

static const char *path;
static float *field;

static hid_t checked(hid_t result) {
    if (result < 0) exit(1);
    return result;
}

static hid_t create(void) { return checked(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)); }
static hid_t open_file(void) { return checked(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT)); }

static double write_field(hsize_t chunk, unsigned level) {
    hid_t file = create(), list = H5Pcreate(H5P_DATASET_CREATE), space = H5Screate_simple(2, (hsize_t[]){SIDE, SIDE}, NULL);
    if (chunk) H5Pset_chunk(list, 2, (hsize_t[]){chunk, chunk});
    if (level) H5Pset_shuffle(list), H5Pset_deflate(list, level);
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, list, H5P_DEFAULT);
    checked(H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, field));
    return H5Dclose(dataset), checked(H5Fclose(file));
}

static double write_contiguous(void) { return write_field(0, 0); }
static double write_chunked(void) { return write_field(64, 0); }
static double write_deflate(void) { return write_field(512, 4); }

static double read_field(void) {
    hid_t file = open_file(), dataset = H5Dopen2(file, "field", H5P_DEFAULT), space = H5Dget_space(dataset);
    hssize_t count = checked(H5Sget_simple_extent_npoints(space));
    float *values = malloc(count * sizeof *values);
    double total = 0;
    checked(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (hssize_t at = 0; at < count; at += 61) total += values[at];
    return H5Dclose(dataset), H5Fclose(file), total;
}

static double read_windows(void) {
    hsize_t size[] = {WIDTH, WIDTH};
    hid_t file = open_file(), dataset = H5Dopen2(file, "field", H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset), memory = H5Screate_simple(2, size, NULL);
    float window[WIDTH][WIDTH];
    double total = 0;
    for (int number = 0; number < WINDOWS; number++) {
        hsize_t corner[] = {rand() % (SIDE - WIDTH), rand() % (SIDE - WIDTH)};
        H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, size, NULL);
        checked(H5Dread(dataset, H5T_NATIVE_FLOAT, memory, space, H5P_DEFAULT, window));
        total += window[3][5];
    }
    return H5Dclose(dataset), H5Fclose(file), total;
}

static const char *const ATTRIBUTES[] = {"step", "time"};

static double create_objects(void) {
    hid_t file = create(), row = H5Screate_simple(1, (hsize_t[]){WIDTH}, NULL), scalar = H5Screate(H5S_SCALAR);
    for (int number = 0; number < OBJECTS; number++) {
        char name[32];
        snprintf(name, sizeof name, "group %d", number);
        hid_t group = H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        hid_t dataset = H5Dcreate2(group, "values", H5T_NATIVE_DOUBLE, row, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        checked(H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, field + number));
        for (int at = 0; at < 2; at++) {
            hid_t attribute = H5Acreate2(dataset, ATTRIBUTES[at], H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT);
            checked(H5Awrite(attribute, H5T_NATIVE_INT, &number)), H5Aclose(attribute);
        }
        H5Dclose(dataset), H5Gclose(group);
    }
    return checked(H5Fclose(file));
}

static herr_t add_object(hid_t root, const char *name, const H5L_info2_t *link, void *total) {
    hid_t group = H5Gopen2(root, name, H5P_DEFAULT), dataset = H5Dopen2(group, "values", H5P_DEFAULT);
    double values[WIDTH];
    checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (int at = 0; at < 2; at++) {
        hid_t attribute = H5Aopen(dataset, ATTRIBUTES[at], H5P_DEFAULT);
        checked(H5Aread(attribute, H5T_NATIVE_DOUBLE, values + at)), H5Aclose(attribute);
    }
    *(double *)total += values[0] + values[1] + values[2];
    return H5Dclose(dataset), H5Gclose(group);
}

static double walk_objects(void) {
    hid_t file = open_file();
    double total = 0;
    checked(H5Literate2(file, H5_INDEX_NAME, H5_ITER_INC, NULL, add_object, &total));
    return H5Fclose(file), total;
}

static double append_rows(void) {
    hsize_t one_row[] = {1, WIDTH};
    hid_t file = create(), list = H5Pcreate(H5P_DATASET_CREATE);
    hid_t memory = H5Screate_simple(2, one_row, (hsize_t[]){H5S_UNLIMITED, WIDTH});
    H5Pset_chunk(list, 2, (hsize_t[]){256, WIDTH});
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_FLOAT, memory, H5P_DEFAULT, list, H5P_DEFAULT);
    for (hsize_t number = 0; number < ROWS; number++) {
        H5Dset_extent(dataset, (hsize_t[]){number + 1, WIDTH});
        hid_t space = H5Dget_space(dataset);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){number, 0}, NULL, one_row, NULL);
        checked(H5Dwrite(dataset, H5T_NATIVE_FLOAT, memory, space, H5P_DEFAULT, field + number));
        H5Sclose(space);
    }
    return H5Dclose(dataset), checked(H5Fclose(file));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

#define NAMED(workload) {#workload, workload}
static const struct {
    const char *name;
    double (*run)(void);
} WORKLOADS[] = {NAMED(write_contiguous), NAMED(write_chunked),  NAMED(write_deflate), NAMED(read_field),
                 NAMED(read_windows),     NAMED(create_objects), NAMED(walk_objects),  NAMED(append_rows)};

int main(int count, char **arguments) {
    path = arguments[2];
    field = malloc(SIDE * SIDE * sizeof *field);
    for (int at = 0; at < SIDE * SIDE; at++) field[at] = sinf(at / 5000.0f) * 100 + (rand() % 1000 - 500) / 3000.0f;
    H5open();
    for (size_t at = 0; at < sizeof WORKLOADS / sizeof *WORKLOADS; at++) {
        if (strcmp(WORKLOADS[at].name, arguments[1]) == 0) {
            double start = now(), result = WORKLOADS[at].run();
            return printf("%f %.17g\n", now() - start, result) < 0;
        }
    }
    return 2;
}
