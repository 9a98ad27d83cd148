/* The rarer settings: their defaults, that they are kept, and what they do to a file. */
#include <unistd.h>

#include "check.h"

/* A setting with one value. */
#define KEEPS(list, name, type, initial, changed)                                                                      \
    do {                                                                                                               \
        type value_;                                                                                                   \
        CHECK(H5Pget_##name(list, &value_) >= 0 && value_ == (initial));                                               \
        OK(H5Pset_##name(list, changed));                                                                              \
        CHECK(H5Pget_##name(list, &value_) >= 0 && value_ == (changed));                                               \
    } while (0)

#define KEEPS_TWO(list, name, initial_first, initial_second, first, second)                                            \
    do {                                                                                                               \
        unsigned one_, other_;                                                                                         \
        CHECK(H5Pget_##name(list, &one_, &other_) >= 0 && one_ == initial_first && other_ == initial_second);          \
        OK(H5Pset_##name(list, first, second));                                                                        \
        CHECK(H5Pget_##name(list, &one_, &other_) >= 0 && one_ == first && other_ == second);                          \
    } while (0)

enum { COUNT = 3000 };

static void write_numbers(const char *name, hid_t creation, hid_t access) {
    int numbers[COUNT];
    for (int at = 0; at < COUNT; at++) numbers[at] = at;
    hid_t file = OK(H5Fcreate(name, H5F_ACC_TRUNC, creation, access)), space = H5Screate(H5S_SIMPLE);
    OK(H5Sset_extent_simple(space, 1, (hsize_t[]){COUNT}, NULL));
    hid_t dataset = OK(H5Dcreate2(file, "d", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers));
    OK(H5Dclose(dataset)), OK(H5Fclose(file));
}

static int number_at(hid_t file, hsize_t at) {
    int number;
    hid_t dataset = OK(H5Dopen2(file, "d", H5P_DEFAULT)), space = H5Dget_space(dataset);
    OK(H5Sselect_elements(space, H5S_SELECT_SET, 1, &at));
    OK(H5Dread(dataset, H5T_NATIVE_INT, H5S_BLOCK, space, H5P_DEFAULT, &number));
    OK(H5Dclose(dataset));
    return number;
}

static void round_trip(const char *name, hid_t list, const char *expected_file) {
    write_numbers(name, H5P_DEFAULT, list);
    hid_t file = OK(H5Fopen(name, H5F_ACC_RDONLY, list));
    CHECK(number_at(file, COUNT - 1) == COUNT - 1 && !access(expected_file, R_OK));
    OK(H5Fclose(file));
}

static void drivers(void) {
    hid_t list = H5Pcreate(H5P_FILE_ACCESS), member;
    hsize_t size;
    OK(H5Pset_fapl_family(list, 4096, H5P_DEFAULT));
    OK(H5Pget_fapl_family(list, &size, &member));
    CHECK(size == 4096 && H5Pget_driver(member) == H5FD_SEC2);
    round_trip("family%d.h5", list, "family3.h5");
    OK(H5Pset_fapl_multi(list, NULL, NULL, NULL, NULL, true));
    round_trip("multi", list, "multi-r.h5");
    OK(H5Pset_fapl_log(list, "io.log", H5FD_LOG_LOC_IO, 0));
    round_trip("logged.h5", list, "io.log");
    OK(H5Pset_driver_by_name(list, "core", NULL));
    CHECK(H5Pget_driver(list) == H5FD_CORE);
    OK(H5Pset_driver_by_value(list, H5_VFD_SEC2, NULL));
    CHECK(H5Pget_driver(list) == H5FD_SEC2);
    FAILS(H5Pset_driver_by_name(list, "no such driver", NULL));

    void *image;
    size_t len;
    OK(H5Pset_file_image(list, "bytes", 6));
    OK(H5Pget_file_image(list, &image, &len));
    CHECK(len == 6 && !strcmp(image, "bytes"));
    H5free_memory(image);
}

static void files(void) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    KEEPS(creation, istore_k, unsigned, 32, 40);
    KEEPS(creation, file_space_page_size, hsize_t, 4096, 8192);
    KEEPS(access, sieve_buf_size, size_t, 65536, 4096);
    KEEPS(access, small_data_block_size, hsize_t, 2048, 512);
    KEEPS(access, gc_references, unsigned, 0, 1);
    KEEPS(access, family_offset, hsize_t, 0, 100);
    KEEPS(access, multi_type, H5FD_mem_t, H5FD_MEM_DEFAULT, H5FD_MEM_DRAW);
    KEEPS(access, fclose_degree, H5F_close_degree_t, H5F_CLOSE_DEFAULT, H5F_CLOSE_SEMI);
    OK(H5Pset_file_space_strategy(creation, H5F_FSPACE_STRATEGY_PAGE, false, 1));
    write_numbers("paged.h5", creation, access);

    hid_t file = OK(H5Fopen("paged.h5", H5F_ACC_RDONLY, access)), again = OK(H5Freopen(file));
    unsigned long numbers[2];
    unsigned versions[4], fan_out;
    hsize_t size;
    H5F_info2_t info;
    bool hint = true;
    OK(H5Fget_fileno(file, &numbers[0])), OK(H5Fget_fileno(again, &numbers[1])), OK(H5Fclose(again));
    OK(H5Fget_filesize(file, &size)), OK(H5Fget_info2(file, &info)), OK(H5Fget_dset_no_attrs_hint(file, &hint));
    CHECK(numbers[0] == numbers[1] && size % 8192 == 0 && size > 4 * COUNT && H5Fget_freespace(file) == 0 && !hint);
    OK(H5Fset_dset_no_attrs_hint(file, true)), OK(H5Fget_dset_no_attrs_hint(file, &hint));
    hid_t stored = OK(H5Fget_create_plist(file));
    OK(H5Pget_version(stored, &versions[0], &versions[1], &versions[2], &versions[3])), OK(H5Pget_istore_k(stored, &fan_out));
    CHECK(hint && info.super.version == 2 && versions[0] == 2 && info.super.super_ext_size > 0 && fan_out == 40);

    hid_t group = OK(H5Gopen2(file, "/", H5P_DEFAULT));
    FAILS(H5Fclose(file));
    FAILS(H5Freset_page_buffering_stats(file));
    OK(H5Gclose(group)), OK(H5Fclose(file));
}

static void page_buffer(void) {
    enum { METADATA, RAW_DATA };
    unsigned accesses[2], hits[2], misses[2], evictions[2], bypasses[2];
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    OK(H5Pset_page_buffer_size(access, 1 << 20, 0, 0));
    OK(H5Pset_sieve_buf_size(access, 0));
    hid_t file = OK(H5Fopen("paged.h5", H5F_ACC_RDONLY, access));
    CHECK(number_at(file, 1) == 1 && number_at(file, 2) == 2 && number_at(file, 3) == 3);
    OK(H5Fget_page_buffering_stats(file, accesses, hits, misses, evictions, bypasses));
    CHECK(accesses[RAW_DATA] == 3 && hits[RAW_DATA] == 2 && misses[RAW_DATA] == 1 && accesses[METADATA] > 0);
    CHECK(evictions[RAW_DATA] == 0 && bypasses[RAW_DATA] == 0);
    OK(H5Freset_page_buffering_stats(file));
    OK(H5Fget_page_buffering_stats(file, accesses, hits, misses, evictions, bypasses));
    CHECK(accesses[METADATA] + accesses[RAW_DATA] == 0);
    OK(H5Fclose(file));
}

static void objects(void) {
    hid_t group = H5Pcreate(H5P_GROUP_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE), access = H5Pcreate(H5P_DATASET_ACCESS);
    hid_t link = H5Pcreate(H5P_LINK_CREATE), copy = H5Pcreate(H5P_OBJECT_COPY);
    KEEPS_TWO(group, link_phase_change, 8, 6, 20, 10);
    KEEPS_TWO(group, est_link_info, 4, 8, 12, 30);
    KEEPS(group, local_heap_size_hint, size_t, 0, 1000);
    KEEPS(link, create_intermediate_group, unsigned, 0, 1);
    KEEPS(copy, copy_object, unsigned, 0, H5O_COPY_SHALLOW_HIERARCHY_FLAG);
    KEEPS(creation, dset_no_attrs_hint, bool, false, true);
    KEEPS(access, virtual_printf_gap, hsize_t, 0, 3);
    KEEPS(access, virtual_view, H5D_vds_view_t, H5D_VDS_LAST_AVAILABLE, H5D_VDS_FIRST_MISSING);
    KEEPS(access, virtual_spatial_tree, bool, true, false);

    hsize_t boundary[2];
    H5D_append_cb_t callback;
    void *argument;
    OK(H5Pset_append_flush(access, 2, (hsize_t[]){5, 0}, NULL, NULL));
    OK(H5Pget_append_flush(access, 2, boundary, &callback, &argument));
    CHECK(boundary[0] == 5 && boundary[1] == 0 && !callback && !argument);

    H5D_fill_value_t fill;
    CHECK(H5Pfill_value_defined(creation, &fill) >= 0 && fill == H5D_FILL_VALUE_DEFAULT);
    OK(H5Pset_fill_value(creation, H5T_NATIVE_INT, &(int){7}));
    CHECK(H5Pfill_value_defined(creation, &fill) >= 0 && fill == H5D_FILL_VALUE_USER_DEFINED);
    CHECK(H5Pset_shuffle(creation) >= 0 && H5Pall_filters_avail(creation) == 1);
    CHECK(H5Pset_filter(creation, 400, H5Z_FLAG_OPTIONAL, 0, NULL) >= 0 && H5Pall_filters_avail(creation) == 0);
}

static H5T_conv_ret_t on_exception(H5T_conv_except_t kind, hid_t from, hid_t to, void *source, void *target, void *argument) {
    return H5T_CONV_UNHANDLED;
}

static void transfers(void) {
    hid_t list = H5Pcreate(H5P_DATASET_XFER);
    KEEPS(list, hyper_vector_size, size_t, 1024, 64);
    KEEPS(list, selection_io, H5D_selection_io_mode_t, H5D_SELECTION_IO_MODE_DEFAULT, H5D_SELECTION_IO_MODE_OFF);
    KEEPS(list, modify_write_buf, bool, false, true);
    CHECK(H5Pget_preserve(list) == 0 && H5Pset_preserve(list, true) >= 0 && H5Pget_preserve(list) == 1);
    CHECK(H5Pget_edc_check(list) == H5Z_ENABLE_EDC && H5Pset_edc_check(list, H5Z_DISABLE_EDC) >= 0);
    CHECK(H5Pget_edc_check(list) == H5Z_DISABLE_EDC);

    double left, middle, right;
    char room[2][64];
    void *first, *second;
    OK(H5Pset_btree_ratios(list, 0.25, 0.5, 1)), OK(H5Pget_btree_ratios(list, &left, &middle, &right));
    CHECK(left == 0.25 && middle == 0.5 && right == 1 && H5Pget_buffer(list, NULL, NULL) == 1 << 20);
    OK(H5Pset_buffer(list, 64, room[0], room[1]));
    CHECK(H5Pget_buffer(list, &first, &second) == 64 && first == room[0] && second == room[1]);

    H5T_conv_except_func_t handler;
    H5MM_allocate_t allocate;
    H5MM_free_t release;
    uint32_t mode = -1, cause = -1;
    OK(H5Pset_type_conv_cb(list, on_exception, room)), OK(H5Pget_type_conv_cb(list, &handler, &first));
    CHECK(handler == on_exception && first == room);
    OK(H5Pset_vlen_mem_manager(list, NULL, room[0], NULL, room[1]));
    OK(H5Pget_vlen_mem_manager(list, &allocate, &first, &release, &second));
    CHECK(!allocate && !release && first == room[0] && second == room[1]);
    OK(H5Pget_actual_selection_io_mode(list, &mode)), OK(H5Pget_no_selection_io_cause(list, &cause));
    CHECK(!(mode & H5D_SELECTION_IO) && !(cause & H5D_SEL_IO_NOT_CONTIGUOUS_OR_CHUNKED_DATASET));
}

/* The flag alone asks for the format that it needs. */
static void swmr_by_flag(void) {
    for (int is_new = 1; is_new >= 0; is_new--) {
        hid_t file = OK(is_new ? H5Fcreate("swmr.h5", H5F_ACC_TRUNC | H5F_ACC_SWMR_WRITE, H5P_DEFAULT, H5P_DEFAULT)
                               : H5Fopen("swmr.h5", H5F_ACC_RDWR | H5F_ACC_SWMR_WRITE, H5P_DEFAULT));
        H5F_libver_t low;
        unsigned intent;
        OK(H5Pget_libver_bounds(OK(H5Fget_access_plist(file)), &low, NULL)), OK(H5Fget_intent(file, &intent));
        CHECK(low == H5F_LIBVER_V110 && intent & H5F_ACC_SWMR_WRITE);
        OK(H5Fclose(file));
    }
    OK(H5Fclose(OK(H5Fcreate("older.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT))));
    FAILS(H5Fopen("older.h5", H5F_ACC_RDWR | H5F_ACC_SWMR_WRITE, H5P_DEFAULT));
}

static void lists_for_several_kinds(void) {
    hid_t creation = OK(H5Pcreate(H5P_FILE_CREATE)), filtered = OK(H5Pcreate(H5P_DATASET_CREATE));
    OK(H5Pset_link_phase_change(creation, 4, 2)), OK(H5Pset_deflate(filtered, 1));
    hid_t cached = OK(H5Pcreate(H5P_FILE_ACCESS));
    OK(H5Pset_cache(cached, 0, 13, 1 << 16, 0.5));
    hid_t file = OK(H5Fcreate("kinds.h5", H5F_ACC_TRUNC, creation, cached)), scalar = OK(H5Screate(H5S_SCALAR));
    unsigned most, fewest;
    OK(H5Pget_link_phase_change(OK(H5Gget_create_plist(OK(H5Gopen2(file, "/", H5P_DEFAULT)))), &most, &fewest));
    CHECK(most == 4 && fewest == 2);

    int value = 7;
    hid_t dataset = OK(H5Dcreate2(file, "scalar", H5T_NATIVE_INT, scalar, H5P_DEFAULT, filtered, H5P_DEFAULT));
    hid_t shapeless = OK(H5Screate(H5S_SIMPLE));
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    FAILS(H5Dwrite(dataset, H5T_NATIVE_INT, shapeless, shapeless, H5P_DEFAULT, &value));
    FAILS(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, shapeless, H5P_DEFAULT, &value));
    OK(H5Pset_chunk(filtered, 1, (hsize_t[]){2}));
    hid_t four = OK(H5Screate_simple(1, (hsize_t[]){4}, NULL)), access = OK(H5Pcreate(H5P_DATASET_ACCESS));
    OK(H5Dclose(OK(H5Dcreate2(file, "chunked", H5T_NATIVE_INT, four, H5P_DEFAULT, filtered, H5P_DEFAULT))));
    size_t slots, bytes;
    OK(H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, 12345, 0.5));
    OK(H5Pget_chunk_cache(OK(H5Dget_access_plist(OK(H5Oopen(file, "chunked", access)))), &slots, &bytes, NULL));
    CHECK(slots == 13 && bytes == 12345);
    OK(H5Premove_filter(filtered, H5Z_FILTER_ALL)), OK(H5Pset_layout(filtered, H5D_CONTIGUOUS)), OK(H5Pset_fletcher32(filtered));
    FAILS(H5Dcreate_anon(file, H5T_NATIVE_INT, scalar, filtered, H5P_DEFAULT));
}

/* The Fortran library counts on both. */
static void texts(void) {
    hid_t file = OK(H5Fcreate("texts.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), access = OK(H5Pcreate(H5P_FILE_ACCESS));
    char comment[] = "-------", *names[H5FD_MEM_NTYPES];
    OK(H5Oset_comment(file, "longer than its room"));
    CHECK(H5Oget_comment(file, comment, 6) == 20 && !strcmp(comment, "longer-"));
    OK(H5Pset_fapl_multi(access, NULL, NULL, NULL, NULL, 1)), OK(H5Pget_fapl_multi(access, NULL, NULL, names, NULL, NULL));
    for (int flavor = 0; flavor < H5FD_MEM_NTYPES; flavor++) {
        CHECK(names[flavor]);
        free(names[flavor]);
    }
}

int main(void) { drivers(), files(), page_buffer(), objects(), transfers(), swmr_by_flag(), lists_for_several_kinds(), texts(); }
