/* The asynchronous forms of calls, and their event sets. */
#include "check.h"

#define BY_NAME H5_INDEX_NAME, H5_ITER_INC

static hid_t set;

static void complete(void) {
    size_t running, count;
    bool has_failed;
    OK(H5ESwait(set, H5ES_WAIT_FOREVER, &running, &has_failed));
    CHECK(running == 0 && !has_failed);
    OK(H5ESget_count(set, &count));
    CHECK(count == 0);
}

static void datasets(hid_t group) {
    hid_t space = H5Screate_simple(1, (hsize_t[]){2}, (hsize_t[]){H5S_UNLIMITED}), list = H5Pcreate(H5P_DATASET_CREATE);
    OK(H5Pset_chunk(list, 1, (hsize_t[]){4}));
    hid_t dataset = OK(H5Dcreate_async(group, "d", H5T_STD_I16BE, space, H5P_DEFAULT, list, H5P_DEFAULT, set));
    int written[] = {5, 6}, read[3] = {1, 1, 1};
    OK(H5Dwrite_async(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, written, set));
    OK(H5Dset_extent_async(dataset, (hsize_t[]){3}, set));
    OK(H5Dclose_async(dataset, set));
    dataset = OK(H5Dopen_async(group, "d", H5P_DEFAULT, set));
    hid_t grown = OK(H5Dget_space_async(dataset, set));
    OK(H5Dread_async(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, read, set));
    OK(H5Dclose_async(dataset, set));
    complete();
    CHECK(H5Sget_simple_extent_npoints(grown) == 3 && read[0] == 5 && read[1] == 6 && read[2] == 0);
}

static int value_of(hid_t attribute) {
    int value;
    OK(H5Aread_async(attribute, H5T_NATIVE_INT, &value, set));
    CHECK(H5Aget_storage_size(attribute) == 4);
    OK(H5Aclose_async(attribute, set));
    complete();
    return value;
}

static void attributes(hid_t file, hid_t group) {
    hid_t scalar = H5Screate(H5S_SCALAR);
    hid_t made[] = {
        OK(H5Acreate_async(group, "a", H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT, set)),
        OK(H5Acreate_by_name_async(file, "g", "b", H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT, set)),
    };
    static const int values[] = {10, 11};
    for (int at = 0; at < 2; at++) {
        OK(H5Awrite_async(made[at], H5T_NATIVE_INT, &values[at], set));
        OK(H5Aclose_async(made[at], set));
    }
    bool has_old = false, has_new = false;
    OK(H5Arename_async(group, "a", "z", set));
    OK(H5Arename_by_name_async(file, "g", "b", "y", H5P_DEFAULT, set));
    OK(H5Aexists_async(group, "a", &has_old, set));
    OK(H5Aexists_by_name_async(file, "g", "y", &has_new, H5P_DEFAULT, set));
    CHECK(value_of(OK(H5Aopen_async(group, "z", H5P_DEFAULT, set))) == 10);
    CHECK(!has_old && has_new);
    CHECK(value_of(OK(H5Aopen_by_name_async(file, "g", "y", H5P_DEFAULT, H5P_DEFAULT, set))) == 11);
    CHECK(value_of(OK(H5Aopen_by_idx_async(file, "g", BY_NAME, 1, H5P_DEFAULT, H5P_DEFAULT, set))) == 10);
}

static herr_t add_initial(hid_t group, const char *name, const H5L_info2_t *info, void *initials) {
    strncat(initials, name, 1);
    return 0;
}

static void links(hid_t file, hid_t group) {
    OK(H5Lcreate_hard_async(group, "d", group, "hard", H5P_DEFAULT, H5P_DEFAULT, set));
    OK(H5Lcreate_soft_async("d", group, "soft", H5P_DEFAULT, H5P_DEFAULT, set));
    OK(H5Ocopy_async(group, "d", group, "copy", H5P_DEFAULT, H5P_DEFAULT, set));
    char initials[8] = "";
    H5O_info2_t object;
    H5G_info_t infos[3];
    OK(H5Literate_async(group, BY_NAME, NULL, add_initial, initials, set));
    OK(H5Oget_info_by_name_async(group, "soft", &object, H5O_INFO_BASIC, H5P_DEFAULT, set));
    OK(H5Gget_info_async(group, &infos[0], set));
    OK(H5Ldelete_async(group, "soft", H5P_DEFAULT, set));
    OK(H5Gget_info_by_name_async(file, "g", &infos[1], H5P_DEFAULT, set));
    OK(H5Ldelete_by_idx_async(file, "g", BY_NAME, 1, H5P_DEFAULT, set));
    OK(H5Gget_info_by_idx_async(file, ".", BY_NAME, 0, &infos[2], H5P_DEFAULT, set));
    bool exists;
    OK(H5Lexists_async(group, "d", &exists, H5P_DEFAULT, set));
    complete();
    CHECK(!strcmp(initials, "cdhs") && object.type == H5O_TYPE_DATASET && object.rc == 2 && !exists);
    CHECK(infos[0].nlinks == 4 && infos[1].nlinks == 3 && infos[2].nlinks == 2);
}

static void check_and_close(hid_t object, const char *path) {
    char name[16];
    complete();
    OK(H5Iget_name(object, name, sizeof name));
    CHECK(!strcmp(name, path));
    OK(H5Oclose_async(object, set));
}

int main(void) {
    set = OK(H5EScreate());
    hid_t file = OK(H5Fcreate_async("events.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT, set));
    hid_t group = OK(H5Gcreate_async(file, "g", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT, set));
    datasets(group), attributes(file, group), links(file, group);
    OK(H5Fflush_async(file, H5F_SCOPE_LOCAL, set));
    OK(H5Gclose_async(group, set));
    OK(H5Fclose_async(file, set));
    complete();

    file = OK(H5Fopen_async("events.h5", H5F_ACC_RDONLY, H5P_DEFAULT, set));
    hid_t again = OK(H5Freopen_async(file, set));
    check_and_close(OK(H5Gopen_async(again, "g", H5P_DEFAULT, set)), "/g");
    check_and_close(OK(H5Oopen_async(file, "g/copy", H5P_DEFAULT, set)), "/g/copy");
    check_and_close(OK(H5Oopen_by_idx_async(file, "g", BY_NAME, 1, H5P_DEFAULT, set)), "/g/hard");

    size_t uncancelled = 1, errors = 1;
    uint64_t next = 1;
    bool has_failed = true, has_errors = true;
    OK(H5EScancel(set, &uncancelled, &has_failed));
    OK(H5ESget_err_status(set, &has_errors));
    OK(H5ESget_err_count(set, &errors));
    OK(H5ESget_op_counter(set, &next));
    CHECK(uncancelled == 0 && !has_failed && !has_errors && errors == 0 && next == 0);
    OK(H5ESclose(set));
    FAILS(H5ESget_count(set, &errors));
}
