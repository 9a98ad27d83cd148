/* Elements and groups that lie in other files. */
#include <sys/stat.h>

#include "check.h"

enum { ROOM = 8, UNTOUCHED = -1 };

static hid_t row(hsize_t len, hsize_t most) { return OK(H5Screate_simple(1, &len, &most)); }

/* How many elements a read of everything gives. They count from 1. */
static int read_all(hid_t dataset) {
    int values[ROOM], count = 0;
    for (int at = 0; at < ROOM; at++) values[at] = UNTOUCHED;
    OK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    while (count < ROOM && values[count] == count + 1) count++;
    for (int at = count; at < ROOM; at++) CHECK(values[at] == UNTOUCHED);
    return count;
}

static void grow(hid_t source, hsize_t len) {
    OK(H5Dset_extent(source, &len));
    OK(H5Dwrite(source, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, (int[ROOM]){1, 2, 3, 4, 5, 6, 7, 8}));
}

/* A program sizes its buffer by the shape that it last saw or set, however the sources have grown since. */
static void growing_source(void) {
    hid_t chunked = OK(H5Pcreate(H5P_DATASET_CREATE)), mapped = OK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t file = OK(H5Fcreate("virtual.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), endless = row(2, H5S_UNLIMITED);
    OK(H5Pset_chunk(chunked, 1, (hsize_t[]){2}));
    hid_t source = OK(H5Dcreate2(file, "source", H5T_NATIVE_INT, endless, H5P_DEFAULT, chunked, H5P_DEFAULT));
    grow(source, 4);
    OK(H5Sselect_hyperslab(endless, H5S_SELECT_SET, (hsize_t[]){0}, NULL, (hsize_t[]){1}, (hsize_t[]){H5S_UNLIMITED}));
    OK(H5Pset_virtual(mapped, endless, ".", "source", endless));
    hid_t view = OK(H5Dcreate2(file, "view", H5T_NATIVE_INT, row(2, H5S_UNLIMITED), H5P_DEFAULT, mapped, H5P_DEFAULT));
    CHECK(read_all(view) == 2);
    CHECK(H5Sget_simple_extent_npoints(OK(H5Dget_space(view))) == 4);
    grow(source, 7);
    CHECK(read_all(view) == 4);
    CHECK(H5Sget_simple_extent_npoints(OK(H5Dget_space(view))) == 7 && read_all(view) == 7);
    OK(H5Dset_extent(view, (hsize_t[]){3}));
    CHECK(read_all(view) == 3);
    OK(H5Dwrite(view, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, (int[ROOM]){1, 2, 3}));
    CHECK(read_all(source) == 7);

    int values[ROOM] = {[ROOM - 1] = UNTOUCHED};
    OK(H5Dset_extent(view, (hsize_t[]){ROOM}));
    OK(H5Dread(view, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    CHECK(values[6] == 7 && values[ROOM - 1] == 0);
    grow(source, 5);
    OK(H5Dget_space(view)), OK(H5Dclose(view));
    grow(source, 6);
    CHECK(read_all(OK(H5Dopen2(file, "view", H5P_DEFAULT))) == 5);
}

static void two_prefixes(void) {
    hid_t file = OK(H5Fcreate("external.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t outside = OK(H5Pcreate(H5P_DATASET_CREATE)), access = OK(H5Pcreate(H5P_DATASET_ACCESS));
    OK(mkdir("first", 0700)), OK(mkdir("second", 0700));
    OK(H5Pset_external(outside, "elements.raw", 0, H5F_UNLIMITED)), OK(H5Pset_efile_prefix(access, "first"));
    OK(H5Dcreate2(file, "outside", H5T_NATIVE_INT, row(2, 2), H5P_DEFAULT, outside, access));
    OK(H5Dopen2(file, "outside", access));
    OK(H5Pset_efile_prefix(access, "second"));
    FAILS(H5Dopen2(file, "outside", access));
}

static void unmounting_at_an_open_group(void) {
    hid_t host = OK(H5Fcreate("host.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t guest = OK(H5Fcreate("guest.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t point = OK(H5Gcreate2(host, "point", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Gcreate2(guest, "inner", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Fmount(point, ".", guest, H5P_DEFAULT));
    CHECK(H5Lexists(host, "point/inner", H5P_DEFAULT) > 0);
    CHECK(H5Lexists(guest, "point", H5P_DEFAULT) > 0);
    OK(H5Funmount(point, "."));
    CHECK(H5Lexists(host, "point/inner", H5P_DEFAULT) == 0);
}

int main(void) { growing_source(), two_prefixes(), unmounting_at_an_open_group(); }
