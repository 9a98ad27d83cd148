/* One case of the sweep for each line of standard input. See benches/run-sweep.
 *
 * A line has: write or read, the file, and the numbers of the format, layout, filter, type and access.
 * The answer has the seconds from open to close, and a digest of what was read. */
#include <hdf5.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call) ({ __auto_type result_ = (call); if (result_ < 0) exit(1); result_; })

enum { SIDE = 512, COUNT = SIDE * SIDE, POINTS = 2000 };
enum { BYTES, INTEGERS, DOUBLES, CONVERTED, RECORDS, TEXT, STRINGS };
enum { WHOLE, BY_ROW, BY_BAND, BY_COLUMN, WINDOWS, SINGLES, STRIDED, SCATTERED };

typedef struct { double x; int32_t id; float mass; int64_t flags; } Record;

static uint64_t state;
static uint64_t below(uint64_t limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % limit;
}

static hid_t type_in_memory(int type) {
    hid_t id = H5Tcopy(type == BYTES ? H5T_NATIVE_UINT8 : type == INTEGERS ? H5T_NATIVE_INT32 : type < RECORDS ? H5T_NATIVE_DOUBLE : H5T_C_S1);
    if (type == TEXT || type == STRINGS) H5Tset_size(id, type == TEXT ? 16 : H5T_VARIABLE);
    if (type != RECORDS) return id;
    id = H5Tcreate(H5T_COMPOUND, sizeof(Record));
    H5Tinsert(id, "x", offsetof(Record, x), H5T_NATIVE_DOUBLE);
    H5Tinsert(id, "id", offsetof(Record, id), H5T_NATIVE_INT32);
    H5Tinsert(id, "mass", offsetof(Record, mass), H5T_NATIVE_FLOAT);
    H5Tinsert(id, "flags", offsetof(Record, flags), H5T_NATIVE_INT64);
    return id;
}

static void make_values(int type, void *values) {
    static char words[COUNT][16];
    for (int at = 0; at < COUNT; at++) {
        double field = 280 + at % SIDE / 16.0 + at / SIDE / 8.0 + below(64) / 64.0;
        if (type >= TEXT) snprintf(words[at], 16, "cell %d", (int)below(100000));
        if (type == BYTES) ((uint8_t *)values)[at] = below(50) == 0;
        if (type == INTEGERS) ((int32_t *)values)[at] = below(10) + below(10);
        if (type == DOUBLES || type == CONVERTED) ((double *)values)[at] = field;
        if (type == RECORDS) ((Record *)values)[at] = (Record){field, at, 0.5f, below(4)};
        if (type == TEXT) strncpy((char *)values + 16 * at, words[at], 16);
        if (type == STRINGS) ((char **)values)[at] = words[at];
    }
}

static hid_t creation_list(int layout, int filter) {
    static const hsize_t chunks[][2] = {{0, 0}, {32, 32}, {1, SIDE}, {256, SIDE}};
    hid_t list = H5Pcreate(H5P_DATASET_CREATE);
    if (layout > 0) OK(H5Pset_chunk(list, 2, chunks[layout]));
    if (filter == 2) OK(H5Pset_shuffle(list));
    if (filter == 1 || filter == 2) OK(H5Pset_deflate(list, filter == 1 ? 4 : 1));
    if (filter == 3) OK(H5Pset_fletcher32(list));
    if (filter == 4) OK(H5Pset_scaleoffset(list, H5Z_SO_INT, 0));
    if (filter == 5) OK(H5Pset_szip(list, H5_SZIP_NN_OPTION_MASK, 16));
    if (filter == 6) OK(H5Pset_filter(list, 32015, H5Z_FLAG_OPTIONAL, 1, (unsigned[]){3}));
    if (filter == 7) OK(H5Pset_filter(list, 32001, H5Z_FLAG_OPTIONAL, 7, (unsigned[]){0, 0, 0, 0, 5, 1, 1}));
    if (filter == 8) OK(H5Pset_filter(list, 32008, H5Z_FLAG_OPTIONAL, 2, (unsigned[]){0, 2}));
    if (filter == 9) OK(H5Pset_filter(list, 32004, H5Z_FLAG_OPTIONAL, 1, (unsigned[]){0}));
    return list;
}

/* Selects what the call `number` transfers, and returns how many elements that is: none after the last call. */
static hsize_t select_for(hid_t space, int access, hsize_t number) {
    static const struct { hsize_t calls, count[2]; } shapes[] = {
        {1, {SIDE, SIDE}}, {SIDE, {1, SIDE}}, {SIDE / 32, {32, SIDE}}, {16, {SIDE, 1}},
        {300, {8, 8}}, {1000, {1, 1}}, {1, {SIDE / 3, SIDE / 3}}, {1, {POINTS, 1}},
    };
    const hsize_t *count = shapes[access].count, step = access == STRIDED ? 3 : 1;
    hsize_t start[2] = {number * count[0], 0}, points[POINTS][2];
    if (number == shapes[access].calls) return 0;
    if (access == BY_COLUMN) start[0] = 0, start[1] = number * 31;
    if (access == WINDOWS || access == SINGLES) start[0] = below(SIDE - 8), start[1] = below(SIDE - 8);
    for (int at = 0; access == SCATTERED && at < POINTS; at++)
        points[at][0] = at * 40503u % COUNT / SIDE, points[at][1] = at * 40503u % SIDE;
    OK(access == SCATTERED ? H5Sselect_elements(space, H5S_SELECT_SET, POINTS, *points)
                           : H5Sselect_hyperslab(space, H5S_SELECT_SET, start, (hsize_t[]){step, step}, count, NULL));
    return count[0] * count[1];
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static uint64_t digest(int type, size_t size, char *values, size_t count) {
    uint64_t hash = 0;
    for (size_t at = 0; at < count; at++) {
        char *bytes = type == STRINGS ? ((char **)values)[at] : values + at * size;
        for (size_t left = type != STRINGS ? size : bytes ? strlen(bytes) : 0; left > 0; left--)
            hash = (hash ^ (uint8_t)bytes[left - 1]) * 0x100000001b3;
        if (type == STRINGS) H5free_memory(bytes);
    }
    return hash;
}

int main(void) {
    static Record values[COUNT];
    char step[8], path[4096];
    int format, layout, filter, type, access;
    while (scanf("%7s %4095s %d %d %d %d %d", step, path, &format, &layout, &filter, &type, &access) == 7) {
        int writes = step[0] == 'w';
        state = 1;
        if (writes) make_values(type, values), remove(path);
        hid_t memory = type_in_memory(type), creation = creation_list(layout, filter), opening = H5Pcreate(H5P_FILE_ACCESS);
        hid_t space = H5Screate_simple(2, (hsize_t[]){SIDE, SIDE}, NULL), stored = type == CONVERTED ? H5T_IEEE_F32BE : memory;
        OK(H5Pset_libver_bounds(opening, format ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
        size_t size = H5Tget_size(memory), done = 0, count;

        double start = now();
        hid_t file = OK(writes ? H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, opening) : H5Fopen(path, H5F_ACC_RDONLY, opening));
        hid_t dataset = OK(writes ? H5Dcreate2(file, "d", stored, space, H5P_DEFAULT, creation, H5P_DEFAULT) : H5Dopen2(file, "d", H5P_DEFAULT));
        for (hsize_t call = 0; (count = select_for(space, access, call)) > 0; call++, done += count) {
            /* In the shape of the selection, which is libhdf5's quickest. */
            hsize_t first[2], last[2];
            OK(H5Sget_select_bounds(space, first, last));
            hsize_t rows = access == SCATTERED ? count : access == STRIDED ? SIDE / 3 : last[0] - first[0] + 1;
            hid_t dense = H5Screate_simple(2, (hsize_t[]){rows, count / rows}, NULL);
            char *buffer = (char *)values + done * size;
            OK(writes ? H5Dwrite(dataset, memory, dense, space, H5P_DEFAULT, buffer) : H5Dread(dataset, memory, dense, space, H5P_DEFAULT, buffer));
            H5Sclose(dense);
        }
        OK(H5Dclose(dataset)), OK(H5Fclose(file));
        double seconds = now() - start;

        printf("%.9f %lu\n", seconds, writes ? 0 : digest(type, size, (char *)values, done));
        fflush(stdout);
        H5Tclose(memory), H5Pclose(creation), H5Pclose(opening), H5Sclose(space);
    }
}
