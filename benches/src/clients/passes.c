/* Passes over the rows of datasets, a row a call. See benches/run-sweep, which has the names of the axes' values.
 *
 * Each line of input has "write" or "read", a file, and a number for each axis. It prints the seconds from open to close,
 * and a digest of what a read has returned. */
#include <hdf5.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define OK(call) ({ __auto_type result_ = (call); if (result_ < 0) exit(1); result_; })
#define DIMS(...) (hsize_t[]){__VA_ARGS__}
#define NONE H5P_DEFAULT
#define FLOAT H5T_NATIVE_FLOAT

enum { CONTIGUOUS, ROW_CHUNKS, BAND_CHUNKS, TILES, LZ4_ROWS, LZ4_BANDS };
enum { NEW, FLUSHING, AGAIN, UPDATING, READING, CHECKING };
enum { WHOLE, BACKWARDS, EVERY_OTHER, SHUFFLED, HALVES, OVERLAPPING };
enum { MOST_DATASETS = 6, LONGEST_ROW = 49152, BAND = 16, LZ4 = 32004, ALL_BYTES = 12 << 20, MOST_CALLS = 4000 };

static const hsize_t ROW_LENS[] = {96, 768, 3072, 12288, LONGEST_ROW};
static float values[4 * LONGEST_ROW], taken[3 * LONGEST_ROW];
static char path[4096];
static int layout, datasets;
static hsize_t rows, row_len;
static uint64_t digest;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static hid_t create(hid_t file, const char *name, hid_t space) {
    hid_t list = H5Pcreate(H5P_DATASET_CREATE);
    hsize_t chunk_rows = layout == ROW_CHUNKS || layout == LZ4_ROWS ? 1 : BAND;
    if (layout != CONTIGUOUS) OK(H5Pset_chunk(list, 2, DIMS(chunk_rows, layout == TILES ? row_len / 8 : row_len)));
    if (layout >= LZ4_ROWS) OK(H5Pset_filter(list, LZ4, H5Z_FLAG_MANDATORY, 0, NULL));
    hid_t made = OK(H5Dcreate2(file, name, FLOAT, space, NONE, list, NONE));
    return H5Pclose(list), made;
}

static void transfer(hid_t dataset, int action, hid_t memory, hid_t space, hsize_t count, const float *new) {
    if (action >= UPDATING) OK(H5Dread(dataset, FLOAT, memory, space, NONE, taken));
    if (action == UPDATING) taken[count - 1] += 1;
    if (action <= UPDATING) OK(H5Dwrite(dataset, FLOAT, memory, space, NONE, action == UPDATING ? taken : new));
    for (hsize_t at = 0; action == CHECKING && at < count; at++) digest = digest * 31 + (uint64_t)taken[at];
}

/* The datasets take turns. */
static double pass(int action, int order) {
    if (action <= FLUSHING) unlink(path);
    double start = now();
    unsigned access = action >= READING ? H5F_ACC_RDONLY : H5F_ACC_RDWR;
    hid_t file = OK(action <= FLUSHING ? H5Fcreate(path, H5F_ACC_EXCL, NONE, NONE) : H5Fopen(path, access, NONE));
    hsize_t piece[] = {order == OVERLAPPING ? 3 : 1, order == HALVES ? row_len / 2 : row_len};
    hid_t space = H5Screate_simple(2, DIMS(rows, row_len), NULL), memory = H5Screate_simple(2, piece, NULL);
    hid_t open[MOST_DATASETS];
    for (int at = 0; at < datasets; at++) {
        char name[] = {'a' + at, 0};
        open[at] = action <= FLUSHING ? create(file, name, space) : OK(H5Dopen2(file, name, NONE));
    }
    for (hsize_t turn = 0; turn + piece[0] <= rows; turn += order == EVERY_OTHER ? 2 : 1) {
        hsize_t row = order == BACKWARDS ? rows - 1 - turn : order == SHUFFLED ? turn * 7919 % rows : turn;
        for (int at = 0; at < datasets; at++) {
            OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(row, 0), NULL, piece, NULL));
            transfer(open[at], action, memory, space, piece[0] * piece[1], values + turn + at + action);
        }
        if (action == FLUSHING && turn % 20 == 0) OK(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
    for (int at = 0; at < datasets; at++) OK(H5Dclose(open[at]));
    H5Sclose(memory), H5Sclose(space), OK(H5Fclose(file));
    return now() - start;
}

int main(void) {
    char step[8];
    int several, length, action, order;
    for (size_t at = 0; at < sizeof values / sizeof *values; at++) values[at] = rand() % 9;
    while (scanf("%7s %4095s %d %d %d %d %d", step, path, &layout, &several, &length, &action, &order) == 7) {
        datasets = several ? MOST_DATASETS : 1, row_len = ROW_LENS[length], digest = 0;
        rows = ALL_BYTES / sizeof(float) / row_len;
        rows = (rows < MOST_CALLS ? rows : MOST_CALLS) / datasets;
        rows = rows < BAND ? BAND : rows;
        if (*step == 'w' && action >= AGAIN) pass(NEW, WHOLE);
        double seconds = pass(*step == 'w' ? action : READING, order);
        if (*step == 'r') pass(CHECKING, order);
        printf("%.9f %lu\n", seconds, digest), fflush(stdout);
    }
}
