/* Datasets' chunks and transfers, and the functions that work on selected elements in memory. */
#include "check.h"

#define H(...) ((hsize_t[]){__VA_ARGS__})
#define SAME(found, ...) CHECK(memcmp(found, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static herr_t supply(const void **bytes, size_t *len, void *next) {
    *bytes = *(int **)next, *len = 2 * sizeof(int), *(int **)next += 2;
    return 0;
}

static herr_t drain(const void *bytes, size_t len, void *next) {
    memcpy(*(char **)next, bytes, len);
    *(char **)next += len;
    return 0;
}

static herr_t number(void *element, hid_t type, unsigned rank, const hsize_t *point, void *context) {
    (void)type, (void)rank, (void)context;
    *(int *)element = 10 * point[0] + point[1];
    return point[0] == 1 ? 5 : 0;
}

static void in_memory(void) {
    int grid[6] = {0}, given[] = {1, 2, 3, 4}, taken[4], room[3], *next = given;
    hid_t space = OK(H5Screate_simple(2, H(2, 3), NULL));
    OK(H5Dfill(&(double){9}, H5T_NATIVE_DOUBLE, grid, H5T_NATIVE_INT, space));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, H(0, 1), NULL, H(2, 2), NULL));
    OK(H5Dscatter(supply, &next, H5T_NATIVE_INT, space, grid));
    SAME(grid, 9, 1, 2, 9, 3, 4);
    next = taken;
    OK(H5Dgather(space, grid, H5T_NATIVE_INT, sizeof room, room, drain, &next));
    SAME(taken, 1, 2, 3, 4);
    FAILS(H5Dgather(space, grid, H5T_NATIVE_INT, sizeof room, room, NULL, NULL));
    OK(H5Dfill(NULL, H5T_NATIVE_INT, grid, H5T_NATIVE_INT, space));
    CHECK(H5Diterate(grid, H5T_NATIVE_INT, space, number, NULL) == 5);
    SAME(grid, 9, 1, 2, 9, 11, 0);

    hid_t text = OK(H5Tcopy(H5T_C_S1));
    char *words[6] = {0};
    OK(H5Tset_size(text, H5T_VARIABLE));
    OK(H5Dfill(&(const char *){"fill"}, text, words, text, space));
    CHECK(!words[0] && words[1] != words[2] && !strcmp(words[5], "fill"));
    OK(H5Treclaim(text, space, H5P_DEFAULT, words));
}

static int sum_offsets(const hsize_t *offset, unsigned mask, haddr_t address, hsize_t size, void *sum) {
    (void)mask, (void)address, (void)size;
    *(hsize_t *)sum += offset[0];
    return 0;
}

static herr_t count_flush(hid_t id, void *count) {
    *(int *)count += H5Iget_type(id) == H5I_DATASET;
    return 0;
}

static void chunks(void) {
    int flushes = 0, found[8];
    hid_t access = OK(H5Pcreate(H5P_FILE_ACCESS)), creation = OK(H5Pcreate(H5P_DATASET_CREATE));
    OK(H5Pset_object_flush_cb(access, count_flush, &flushes));
    OK(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    OK(H5Pset_chunk(creation, 1, H(2)));
    hid_t file = OK(H5Fcreate("chunks.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    hid_t space = OK(H5Screate_simple(1, H(6), H(H5S_UNLIMITED)));
    hid_t dataset = OK(H5Dcreate2(file, "numbers", H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5D_space_status_t status;
    H5D_chunk_index_t index;
    hsize_t count, offset, size, sum = 0;
    haddr_t address;
    CHECK(OK(H5Dget_space_status(dataset, &status)) == 0 && status == H5D_SPACE_STATUS_NOT_ALLOCATED);
    CHECK(OK(H5Dget_chunk_index_type(dataset, &index)) == 0 && index == H5D_CHUNK_IDX_EARRAY);
    for (hsize_t written = 1; written <= 2; written++) {
        OK(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, H(2 * written), 8, (int[]){written, 7}));
        CHECK(OK(H5Dget_num_chunks(dataset, H5S_ALL, &count)) == 0 && count == written);
    }
    CHECK(OK(H5Dget_space_status(dataset, &status)) == 0 && status == H5D_SPACE_STATUS_PART_ALLOCATED);
    CHECK(OK(H5Dget_chunk_info(dataset, H5S_ALL, 1, &offset, NULL, NULL, &size)) == 0 && offset == 4 && size == 8);
    FAILS(H5Dget_chunk_info(dataset, H5S_ALL, 2, &offset, NULL, NULL, &size));
    OK(H5Dget_chunk_info_by_coord(dataset, H(0), NULL, &address, &size));
    CHECK(address == HADDR_UNDEF && size == 0);
    CHECK(OK(H5Dget_chunk_storage_size(dataset, H(2), &size)) == 0 && size == 8);
    CHECK(OK(H5Dchunk_iter(dataset, H5P_DEFAULT, sum_offsets, &sum)) == 0 && sum == 6);
    uint32_t mask;
    size_t room = 4;
    found[0] = -1;
    CHECK(OK(H5Dread_chunk2(dataset, H5P_DEFAULT, H(4), &mask, found, &room)) == 0 && room == 8 && found[0] == -1);
    OK(H5Dread_chunk2(dataset, H5P_DEFAULT, H(4), &mask, found, &room));
    SAME(found, 2, 7);
    FAILS(H5Dread_chunk1(dataset, H5P_DEFAULT, H(0), &mask, found));

    OK(H5Dset_extent(dataset, H(4)));
    CHECK(OK(H5Dget_num_chunks(dataset, H5S_ALL, &count)) == 0 && count == 1);
    OK(H5Dextend(dataset, H(8)));
    space = OK(H5Dget_space(dataset));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, H(0), H(2), H(2), NULL));
    OK(H5Soffset_simple(space, (hssize_t[]){5}));
    OK(H5Dwrite(dataset, H5T_NATIVE_SHORT, H5S_BLOCK, space, H5P_DEFAULT, (short[]){5, 6}));
    OK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    SAME(found, 0, 0, 1, 7, 0, 5, 0, 6);
    CHECK(OK(H5Dflush(dataset)) == 0 && flushes == 1);
    OK(H5Drefresh(dataset));
}

int main(void) {
    in_memory();
    chunks();
}
