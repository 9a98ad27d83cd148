/* Property lists: defaults, checks, copies, and a program's own classes and properties. */
#include "check.h"

static void file_lists(void) {
    hid_t create = OK(H5Pcreate(H5P_FILE_CREATE)), access = OK(H5Pcreate(H5P_FILE_ACCESS));
    FAILS(H5Pset_userblock(create, 100));
    FAILS(H5Pset_userblock(access, 512));
    OK(H5Pset_userblock(create, 1024));
    OK(H5Pset_sizes(create, 4, 0));
    OK(H5Pset_sym_k(create, 0, 6));
    OK(H5Pset_shared_mesg_nindexes(create, 1));
    OK(H5Pset_shared_mesg_index(create, 0, H5O_SHMESG_DTYPE_FLAG, 30));
    OK(H5Pset_file_space(create, H5F_FILE_SPACE_ALL_PERSIST, 16));
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    OK(H5Pget_mdc_config(access, &cache));
    CHECK(cache.initial_size == 2 << 20 && cache.epochs_before_eviction == 3 && cache.incr_mode == H5C_incr__threshold);
    cache.max_size = 64 << 20;
    OK(H5Pset_mdc_config(access, &cache));
    FAILS(H5Pset_libver_bounds(access, H5F_LIBVER_V112, H5F_LIBVER_V110));
    CHECK(H5Pget_driver(access) == H5FD_SEC2 && !H5Pequal(access, H5P_FILE_ACCESS_DEFAULT));

    hid_t file = OK(H5Fcreate("lists.h5", H5F_ACC_TRUNC, create, access)), stored = OK(H5Fget_create_plist(file));
    size_t address, length;
    unsigned tree, leaf, types, least;
    hsize_t user_block, threshold;
    H5F_fspace_strategy_t strategy;
    bool persists;
    OK(H5Pget_userblock(stored, &user_block));
    OK(H5Pget_sizes(stored, &address, &length));
    OK(H5Pget_sym_k(stored, &tree, &leaf));
    OK(H5Pget_shared_mesg_index(stored, 0, &types, &least));
    OK(H5Pget_file_space_strategy(stored, &strategy, &persists, &threshold));
    CHECK(user_block == 1024 && address == 4 && length == 8 && tree == 16 && leaf == 6 && least == 30);
    CHECK(types == H5O_SHMESG_DTYPE_FLAG && strategy == H5F_FSPACE_STRATEGY_FSM_AGGR && persists && threshold == 16);
    OK(H5Fclose(file));

    OK(H5Pset_fapl_split(access, "-m.h5", H5P_DEFAULT, "-r.h5", H5P_DEFAULT));
    H5FD_mem_t map[H5FD_MEM_NTYPES];
    char *names[H5FD_MEM_NTYPES];
    OK(H5Pget_fapl_multi(access, map, NULL, names, NULL, NULL));
    CHECK(map[H5FD_MEM_GHEAP] == H5FD_MEM_DRAW && !strcmp(names[H5FD_MEM_DRAW], "%s-r.h5"));
    for (int flavor = 0; flavor < H5FD_MEM_NTYPES; flavor++) free(names[flavor]);
    FAILS(H5Pget_fapl_core(access, NULL, NULL));
}

static void dataset_lists(void) {
    hid_t list = OK(H5Pcreate(H5P_DATASET_CREATE)), copy = OK(H5Pcopy(list));
    H5D_alloc_time_t time;
    OK(H5Pset_chunk(list, 2, (hsize_t[]){4, 5}));
    FAILS(H5Pset_chunk(list, 2, (hsize_t[]){4, 0}));
    OK(H5Pget_alloc_time(list, &time));
    CHECK(time == H5D_ALLOC_TIME_INCR && H5Pget_layout(copy) == H5D_CONTIGUOUS && !H5Pequal(list, copy));
    OK(H5Pset_shuffle(list));
    OK(H5Pset_deflate(list, 3));
    OK(H5Pmodify_filter(list, H5Z_FILTER_DEFLATE, H5Z_FLAG_MANDATORY, 1, (unsigned[]){6}));
    OK(H5Premove_filter(list, H5Z_FILTER_SHUFFLE));
    unsigned flags = 9, level;
    size_t count = 1;
    char name[20];
    CHECK(H5Pget_filter2(list, 0, &flags, &count, &level, sizeof name, name, NULL) == H5Z_FILTER_DEFLATE);
    CHECK(flags == 0 && count == 1 && level == 6 && !strcmp(name, "deflate") && H5Pget_nfilters(list) == 1);
    double fill;
    OK(H5Pset_fill_value(list, H5T_NATIVE_SHORT, &(short){-3}));
    OK(H5Pget_fill_value(list, H5T_NATIVE_DOUBLE, &fill));
    CHECK(fill == -3);
    OK(H5Pset_fill_value(list, H5T_NATIVE_SHORT, NULL));
    FAILS(H5Pget_fill_value(list, H5T_NATIVE_DOUBLE, &fill));
}

static void external_files(void) {
    hid_t list = OK(H5Pcreate(H5P_DATASET_CREATE)), file = OK(H5Fcreate("external.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = OK(H5Screate_simple(1, (hsize_t[]){2}, NULL));
    OK(H5Pset_external(list, "first", 3, 8));
    FAILS(H5Pset_external(list, "", 0, 8));
    list = OK(H5Dget_create_plist(OK(H5Dcreate2(file, "short", H5T_NATIVE_INT, space, H5P_DEFAULT, list, H5P_DEFAULT))));
    OK(H5Pset_external(list, "second", 5, H5F_UNLIMITED));
    FAILS(H5Pset_external(list, "third", 0, 8));
    list = OK(H5Dget_create_plist(OK(H5Dcreate2(file, "long", H5T_STD_I64LE, space, H5P_DEFAULT, list, H5P_DEFAULT))));
    char name[20];
    HDoff_t offset;
    hsize_t size;
    CHECK(H5Pget_external_count(list) == 2);
    OK(H5Pget_external(list, 1, sizeof name, name, &offset, &size));
    CHECK(!strcmp(name, "second") && offset == 5 && size == H5F_UNLIMITED);
    FAILS(H5Pget_external(list, 2, sizeof name, name, &offset, &size));
}

static int closes;

static herr_t double_it(hid_t list, const char *name, size_t size, void *value) { return *(int *)value *= 2, 0; }
static herr_t count_close(const char *name, size_t size, void *value) { return closes++, 0; }

static void own_properties(void) {
    hid_t class = OK(H5Pcreate_class(H5P_ROOT, "solver", NULL, NULL, NULL, NULL, NULL, NULL));
    OK(H5Pregister2(class, "steps", sizeof(int), &(int){5}, NULL, double_it, NULL, NULL, NULL, NULL, count_close));
    hid_t list = OK(H5Pcreate(class));
    OK(H5Pinsert2(list, "label", 4, "abc", NULL, NULL, NULL, NULL, NULL, NULL));
    OK(H5Pset(list, "steps", &(int){21}));
    hid_t copy = OK(H5Pcopy(list));
    int steps;
    size_t count;
    OK(H5Pget(copy, "steps", &steps));
    OK(H5Pget_nprops(copy, &count));
    CHECK(steps == 42 && count == 2 && H5Pequal(list, copy) && H5Pisa_class(copy, class) && !H5Pexist(class, "label"));
    OK(H5Premove(copy, "label"));
    CHECK(!H5Pequal(list, copy) && H5Pequal(H5Pget_class_parent(H5Pget_class(list)), H5P_ROOT));
    OK(H5Pclose(list));
    OK(H5Pclose(copy));
    CHECK(closes == 2);
}

int main(void) {
    file_lists();
    dataset_lists();
    external_files();
    own_properties();
}
