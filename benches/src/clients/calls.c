/* Loops over a few short calls each. See benches/run-calls.
 *
 * Without arguments it lists them. Given a loop and a file, it prints the seconds from open to close, and a sum of what
 * the calls returned. Given "prepare" and a file, it writes what each loop starts from. */
#include <hdf5.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call) ({ __auto_type result_ = (call); if (result_ < 0) exit(1); result_; })
#define REPEAT(count) for (int at = 0; at < (count); at++)
#define DIMS(...) (hsize_t[]){__VA_ARGS__}
#define NONE H5P_DEFAULT
#define INT H5T_NATIVE_INT

enum { LEN = 1 << 16, CHUNK = 256, MEMBERS = 500, FEW = 64 };

static const char *path;
static hid_t file, scalar;
static int values[LEN];
static uint64_t sum;

static const char *named(int number) {
    static char names[2][32];
    static int turn;
    turn ^= 1;
    return snprintf(names[turn], sizeof *names, "item %d", number), names[turn];
}

static hid_t dataset(const char *name) { return OK(H5Dopen2(file, name, NONE)); }
static hid_t group(const char *name) { return OK(H5Gopen2(file, name, NONE)); }

static hid_t text_type(void) {
    hid_t type = H5Tcopy(H5T_C_S1);
    return H5Tset_size(type, H5T_VARIABLE), type;
}

static hid_t new_dataset(hid_t parent, const char *name, hid_t type, hsize_t len, H5D_layout_t layout) {
    hid_t list = H5Pcreate(H5P_DATASET_CREATE);
    hid_t space = H5Screate_simple(1, &len, DIMS(layout == H5D_CHUNKED ? H5S_UNLIMITED : len));
    OK(layout == H5D_CHUNKED ? H5Pset_chunk(list, 1, DIMS(CHUNK)) : H5Pset_layout(list, layout));
    hid_t made = OK(H5Dcreate2(parent, name, type, space, NONE, list, NONE));
    if (type == INT) OK(H5Dwrite(made, INT, H5S_ALL, H5S_ALL, NONE, values));
    return H5Pclose(list), H5Sclose(space), made;
}

static hid_t new_attribute(hid_t object, const char *name, int value) {
    hid_t made = OK(H5Acreate2(object, name, INT, scalar, NONE, NONE));
    return OK(H5Awrite(made, INT, &value)), made;
}

static void add_attribute(hid_t attribute) {
    int value;
    OK(H5Aread(attribute, INT, &value)), sum += value;
}

static void add_all(hid_t from) {
    static int found[LEN];
    OK(H5Dread(from, INT, H5S_ALL, H5S_ALL, NONE, found)), sum += found[FEW - 1];
}

static hid_t one_of(hid_t space, hsize_t index) {
    return OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, &index, NULL, DIMS(1), NULL)), space;
}

static void prepare(void) {
    hid_t members = H5Gcreate2(file, "members", NONE, NONE, NONE), parents = H5Pcreate(H5P_LINK_CREATE);
    static const char *words[LEN / 8];
    REPEAT(LEN / 8) words[at] = "some words of text" + at % 11;
    new_dataset(file, "contiguous", INT, LEN, H5D_CONTIGUOUS), new_dataset(file, "chunked", INT, LEN, H5D_CHUNKED);
    new_dataset(file, "compact", INT, FEW, H5D_COMPACT);
    OK(H5Dwrite(new_dataset(file, "words", text_type(), LEN / 8, H5D_CONTIGUOUS), text_type(), H5S_ALL, H5S_ALL, NONE, words));
    hid_t small = new_dataset(file, "small", INT, FEW, H5D_CONTIGUOUS);
    REPEAT(6) new_attribute(small, named(at), at);
    REPEAT(MEMBERS) new_dataset(members, named(at), INT, FEW, H5D_CONTIGUOUS);
    H5Pset_create_intermediate_group(parents, 1);
    OK(H5Lcreate_soft("/small", file, "a/b/c/d/e/f/soft", parents, NONE));
}

/* Elements */

static void by_element(const char *name, int stride, int writes) {
    hid_t target = dataset(name), space = H5Dget_space(target);
    int len = H5Sget_simple_extent_npoints(space), value;
    REPEAT(30000) {
        OK(H5Dread(target, INT, scalar, one_of(space, at * stride % len), NONE, &value)), sum += ++value;
        if (writes) OK(H5Dwrite(target, INT, scalar, space, NONE, &value));
    }
}

static void read_elements_in_order(void) { by_element("contiguous", 1, 0); }
static void read_scattered_elements(void) { by_element("contiguous", 40503, 0); }
static void read_scattered_chunked_elements(void) { by_element("chunked", 40503, 0); }
static void increment_elements_in_order(void) { by_element("contiguous", 1, 1); }
static void increment_scattered_elements(void) { by_element("contiguous", 40503, 1); }
static void increment_chunked_elements(void) { by_element("chunked", 40503, 1); }
static void increment_compact_elements(void) { by_element("compact", 1, 1); }

static void read_one_dataset_again(void) {
    hid_t small = dataset("small");
    REPEAT(50000) add_all(small);
}

static void overwrite_one_dataset(void) {
    hid_t small = dataset("small");
    REPEAT(50000) OK(H5Dwrite(small, INT, H5S_ALL, H5S_ALL, NONE, values + at));
    add_all(small);
}

static void read_single_strings(void) {
    hid_t words = dataset("words"), space = H5Dget_space(words), type = text_type();
    char *word;
    REPEAT(LEN / 8) OK(H5Dread(words, type, scalar, one_of(space, at), NONE, &word)), sum += strlen(word), H5free_memory(word);
}

static void overwrite_single_strings(void) {
    hid_t words = dataset("words"), space = H5Dget_space(words), type = text_type();
    hsize_t len;
    REPEAT(LEN / 8) OK(H5Dwrite(words, type, scalar, one_of(space, at), NONE, (const char *[]){named(at)}));
    OK(H5Dvlen_get_buf_size(words, type, space, &len)), sum += len;
}

static void append_elements(void) {
    hid_t log = new_dataset(file, "log", INT, 0, H5D_CHUNKED);
    REPEAT(20000) {
        hid_t space = (OK(H5Dset_extent(log, DIMS(at + 1))), H5Dget_space(log));
        OK(H5Dwrite(log, INT, scalar, one_of(space, at), NONE, &at)), H5Sclose(space);
    }
    add_all(log);
}

static void shrink_by_one(void) {
    hid_t chunked = dataset("chunked");
    REPEAT(10000) OK(H5Dset_extent(chunked, DIMS(LEN - at)));
    add_all(chunked);
}

static void shrink_grow_and_write(void) {
    hid_t chunked = dataset("chunked");
    REPEAT(300) {
        OK(H5Dset_extent(chunked, DIMS(0))), OK(H5Dset_extent(chunked, DIMS(16 * CHUNK)));
        OK(H5Dwrite(chunked, INT, H5S_ALL, H5S_ALL, NONE, values + at));
    }
    add_all(chunked);
}

static void write_stored_chunks(void) {
    hid_t chunked = dataset("chunked");
    OK(H5Dset_extent(chunked, DIMS(5000 * CHUNK)));
    REPEAT(5000) OK(H5Dwrite_chunk(chunked, NONE, 0, DIMS(at * CHUNK), CHUNK * sizeof(int), values + at));
    sum += H5Dget_storage_size(chunked);
}

/* Attributes */

static void read_an_open_attribute(void) {
    hid_t attribute = OK(H5Aopen(dataset("small"), named(3), NONE));
    REPEAT(100000) add_attribute(attribute);
}

static void rewrite_attribute(int count, int flushes) {
    hid_t attribute = OK(H5Aopen(dataset("small"), named(3), NONE));
    REPEAT(count) {
        OK(H5Awrite(attribute, INT, &at)), add_attribute(attribute);
        if (flushes) OK(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
}

static void write_and_read_an_attribute(void) { rewrite_attribute(50000, 0); }
static void write_an_attribute_and_flush(void) { rewrite_attribute(5000, 1); }

static void read_attributes_by_path(void) {
    REPEAT(10000) {
        hid_t attribute = OK(H5Aopen_by_name(file, "small", named(at % 6), NONE, NONE));
        add_attribute(attribute), H5Aclose(attribute);
    }
}

static void replace_an_attribute(void) {
    hid_t small = dataset("small");
    REPEAT(10000) OK(H5Adelete(small, named(2))), H5Aclose(new_attribute(small, named(2), at));
    add_attribute(H5Aopen(small, named(2), NONE));
}

static void ask_for_attributes(void) {
    hid_t small = dataset("small");
    REPEAT(50000) sum += OK(H5Aexists(small, named(at % 12)));
}

static herr_t count_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data) { return sum += info->data_size, 0; }

static void iterate_over_attributes(void) {
    hid_t small = dataset("small");
    REPEAT(10000) OK(H5Aiterate2(small, H5_INDEX_NAME, H5_ITER_INC, NULL, count_attribute, NULL));
}

/* Links and objects */

static void ask_for_links(void) {
    hid_t members = group("members");
    REPEAT(30000) sum += OK(H5Lexists(members, named(at % (2 * MEMBERS)), NONE));
}

static void fail_to_open(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    REPEAT(10000) sum += H5Dopen2(file, named(at), NONE) < 0;
}

static void open_through_a_long_path(void) { REPEAT(5000) sum += H5Dclose(dataset("a/b/c/d/e/f/soft")); }

static void get_object_info(void) {
    hid_t members = group("members");
    H5O_info2_t info;
    REPEAT(10000) OK(H5Oget_info_by_name3(members, named(at % MEMBERS), &info, H5O_INFO_BASIC, NONE)), sum += info.type;
}

static herr_t count_object(hid_t root, const char *name, const H5O_info2_t *info, void *data) { return sum += strlen(name), 0; }
static herr_t count_link(hid_t root, const char *name, const H5L_info2_t *info, void *data) { return sum += strlen(name), 0; }
static void visit_objects(void) { REPEAT(20) OK(H5Ovisit3(file, H5_INDEX_NAME, H5_ITER_INC, count_object, NULL, H5O_INFO_BASIC)); }
static void iterate_over_links(void) { REPEAT(10000) OK(H5Literate2(file, H5_INDEX_NAME, H5_ITER_INC, NULL, count_link, NULL)); }

static void move_links(void) {
    hid_t members = group("members");
    REPEAT(5000) OK(H5Lmove(members, named(at), members, named(at + MEMBERS), NONE, NONE));
    add_all(H5Dopen2(members, named(5000), NONE));
}

static void link_and_unlink(void) {
    REPEAT(5000) OK(H5Lcreate_hard(file, "small", file, "alias", NONE, NONE)), OK(H5Ldelete(file, "alias", NONE));
    add_all(dataset("small"));
}

static void replace_a_dataset(void) {
    REPEAT(3000) OK(H5Ldelete(file, "small", NONE)), H5Dclose(new_dataset(file, "small", INT, FEW, H5D_CONTIGUOUS));
    add_all(dataset("small"));
}

static void copy_datasets(void) {
    REPEAT(2000) OK(H5Ocopy(file, "small", file, named(at), NONE, NONE));
    add_all(dataset(named(1999)));
}

static void follow_references(void) {
    hid_t members = group("members");
    H5R_ref_t reference;
    REPEAT(5000) {
        hid_t target = (OK(H5Rcreate_object(members, named(at % MEMBERS), NONE, &reference)), OK(H5Ropen_object(&reference, NONE, NONE)));
        add_all(target), H5Oclose(target), H5Rdestroy(&reference);
    }
}

static void get_names(void) {
    hid_t small = dataset("small");
    char name[64];
    REPEAT(100000) sum += OK(H5Iget_name(small, name, sizeof name));
}

static void get_space_and_type(void) {
    hid_t small = dataset("small");
    REPEAT(50000) {
        hid_t space = H5Dget_space(small), type = H5Dget_type(small);
        sum += H5Sget_simple_extent_npoints(space) * H5Tget_size(type), H5Sclose(space), H5Tclose(type);
    }
}

static void get_creation_lists(void) {
    hid_t chunked = dataset("chunked");
    hsize_t side;
    REPEAT(10000) {
        hid_t list = H5Dget_create_plist(chunked);
        OK(H5Pget_chunk(list, 1, &side)), sum += side, H5Pclose(list);
    }
}

/* Files */

static void in_other_files(int count, unsigned flags) {
    char other[4096];
    snprintf(other, sizeof other, "%s.other", path);
    REPEAT(count) {
        int creates = at == 0 || flags == H5F_ACC_TRUNC;
        hid_t opened = OK(creates ? H5Fcreate(other, H5F_ACC_TRUNC, NONE, NONE) : H5Fopen(other, flags, NONE));
        hid_t small = creates ? new_dataset(opened, "small", INT, FEW, H5D_CONTIGUOUS) : H5Dopen2(opened, "small", NONE);
        if (flags == H5F_ACC_RDWR) OK(H5Dwrite(small, INT, H5S_ALL, H5S_ALL, NONE, values + at));
        add_all(small), H5Dclose(small), OK(H5Fclose(opened));
    }
}

static void create_files(void) { in_other_files(1000, H5F_ACC_TRUNC); }
static void reopen_to_read(void) { in_other_files(1000, H5F_ACC_RDONLY); }
static void reopen_to_write(void) { in_other_files(1000, H5F_ACC_RDWR); }

/* Without a file */

static void create_spaces(void) {
    REPEAT(100000) {
        hid_t space = H5Screate_simple(1, DIMS(at + 1), NULL);
        sum += H5Sget_select_npoints(one_of(space, at)), H5Sclose(space);
    }
}

static void append_points(void) {
    hid_t space = H5Screate_simple(2, DIMS(LEN, LEN), NULL);
    REPEAT(LEN) OK(H5Sselect_elements(space, H5S_SELECT_APPEND, 1, DIMS(at, values[at])));
    sum += H5Sget_select_npoints(space);
}

static void unite_boxes(void) {
    hid_t space = H5Screate_simple(2, DIMS(LEN, LEN), NULL);
    REPEAT(20000) {
        OK(H5Sselect_hyperslab(space, at % 20 ? H5S_SELECT_OR : H5S_SELECT_SET, DIMS(at % 20 * 5, values[at]), NULL, DIMS(8, 8), NULL));
        if (at % 20 == 19) sum += H5Sget_select_npoints(space);
    }
}

static void build_compounds(void) {
    REPEAT(10000) {
        hid_t type = H5Tcreate(H5T_COMPOUND, 32);
        for (int member = 0; member < 8; member++) OK(H5Tinsert(type, named(member), 4 * member, INT));
        sum += H5Tget_nmembers(type), H5Tclose(type);
    }
}

static void convert_a_few(void) {
    double converted[8];
    REPEAT(LEN - 8) {
        memcpy(converted, values + at, 8 * sizeof(int));
        OK(H5Tconvert(INT, H5T_NATIVE_DOUBLE, 8, converted, NULL, NONE)), sum += converted[7];
    }
}

static void fill_in_lists(void) {
    REPEAT(20000) {
        hid_t list = H5Pcreate(H5P_DATASET_CREATE);
        OK(H5Pset_chunk(list, 1, DIMS(at + 1))), OK(H5Pset_deflate(list, 4)), OK(H5Pset_fill_value(list, INT, &at));
        sum += H5Pget_nfilters(list), H5Pclose(list);
    }
}

/* On long lists and large objects */

static void prepend_points(void) {
    hid_t space = H5Screate_simple(2, DIMS(LEN, LEN), NULL);
    REPEAT(LEN) OK(H5Sselect_elements(space, H5S_SELECT_PREPEND, 1, DIMS(at, values[at])));
    sum += H5Sget_select_npoints(space);
}

static hid_t unite_runs(int counts_each) {
    hid_t space = H5Screate_simple(1, DIMS(LEN), NULL);
    REPEAT(2000) {
        OK(H5Sselect_hyperslab(space, at ? H5S_SELECT_OR : H5S_SELECT_SET, DIMS(9 * at + values[at] % 5), NULL, DIMS(2), NULL));
        if (counts_each) sum += H5Sget_select_npoints(space);
    }
    return space;
}

static void count_a_growing_union(void) { unite_runs(1); }

static void project_parts_of_a_union(void) {
    hid_t runs = unite_runs(0), packed = H5Screate_simple(1, DIMS(4000), NULL), part = H5Scopy(runs);
    REPEAT(200) {
        OK(H5Sselect_hyperslab(part, H5S_SELECT_SET, DIMS(90 * at), NULL, DIMS(90), NULL));
        sum += H5Sget_select_npoints(OK(H5Sselect_project_intersection(runs, packed, part)));
    }
}

static void list_external_files(void) {
    hid_t list = H5Pcreate(H5P_DATASET_CREATE);
    REPEAT(1000) OK(H5Pset_external(list, named(at), 0, 40));
    sum += H5Pget_external_count(list);
}

static void convert_long_doubles(void) {
    static long double numbers[LEN];
    REPEAT(LEN) numbers[at] = values[at];
    OK(H5Tconvert(H5T_NATIVE_LDOUBLE, H5T_NATIVE_DOUBLE, LEN, numbers, NULL, NONE)), sum += ((double *)numbers)[LEN - 1];
}

static void read_through_a_transform(void) {
    static int found[LEN];
    hid_t from = dataset("contiguous"), list = H5Pcreate(H5P_DATASET_XFER);
    OK(H5Pset_data_transform(list, "x * 2 + 1"));
    REPEAT(100) OK(H5Dread(from, INT, H5S_ALL, H5S_ALL, list, found)), sum += found[at];
}

static void open_a_long_attribute(void) {
    H5Aclose(OK(H5Acreate2(file, "long", INT, H5Screate_simple(1, DIMS(LEN), NULL), NONE, NONE)));
    REPEAT(1000) H5Aclose(OK(H5Aopen(file, "long", NONE)));
}

static void move_members_between(hid_t one, hid_t other) {
    OK(H5Lmove(file, "members", one, "members", NONE, NONE));
    REPEAT(200) OK(H5Lmove(at % 2 ? other : one, "members", at % 2 ? one : other, "members", NONE, NONE));
}

static void move_a_large_group(void) { move_members_between(group("a/b"), group("a/b/c")); }

static void move_it_into_renamed_groups(void) {
    hid_t one = group("a/b"), other = group("a/b/c");
    OK(H5Lmove(file, "a", file, "renamed", NONE, NONE)), move_members_between(one, other);
}

static hid_t create_beside(char name[static 4096]) {
    return snprintf(name, 4096, "%s.other", path), OK(H5Fcreate(name, H5F_ACC_TRUNC, NONE, NONE));
}

static void reopen_to_change_a_string(void) {
    static const char *words[LEN];
    char name[4096];
    REPEAT(LEN) words[at] = "some words of text";
    hid_t other = create_beside(name), text = text_type(), strings = new_dataset(other, "words", text, LEN, H5D_CHUNKED);
    hid_t space = H5Dget_space(strings);
    OK(H5Dwrite(strings, text, H5S_ALL, H5S_ALL, NONE, words)), H5Dclose(strings), OK(H5Fclose(other));
    REPEAT(100) {
        other = OK(H5Fopen(name, H5F_ACC_RDWR, NONE)), strings = OK(H5Dopen2(other, "words", NONE));
        OK(H5Dwrite(strings, text, scalar, one_of(space, 600 * at), NONE, words)), H5Dclose(strings), OK(H5Fclose(other));
    }
}

static void reopen_a_file_of_many_gaps(void) {
    char name[4096];
    hid_t other = create_beside(name);
    REPEAT(2000) H5Dclose(new_dataset(other, named(at), INT, 600, H5D_CONTIGUOUS));
    REPEAT(1000) OK(H5Ldelete(other, named(2 * at), NONE));
    H5Aclose(new_attribute(other, "count", 0)), OK(H5Fclose(other));
    REPEAT(500) {
        hid_t count = OK(H5Aopen(other = OK(H5Fopen(name, H5F_ACC_RDWR, NONE)), "count", NONE));
        OK(H5Awrite(count, INT, &at)), H5Aclose(count), OK(H5Fclose(other));
    }
}

static void ask_for_the_latest_link(void) {
    hid_t list = H5Pcreate(H5P_GROUP_CREATE);
    OK(H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    hid_t log = OK(H5Gcreate2(file, "log", NONE, list, NONE));
    REPEAT(3000) {
        OK(H5Lcreate_soft("/small", log, named(at), NONE, NONE));
        sum += OK(H5Lget_name_by_idx(log, ".", H5_INDEX_CRT_ORDER, H5_ITER_DEC, 0, NULL, 0, NONE));
    }
}

static void change_the_padding_of_strings(void) {
    enum { WIDTH = 12 };
    static char words[LEN][WIDTH];
    hid_t ended = H5Tcopy(H5T_C_S1), spaced = H5Tcopy(H5T_FORTRAN_S1);
    H5Tset_size(ended, WIDTH), H5Tset_size(spaced, WIDTH);
    REPEAT(LEN) strncpy(words[at], "a few words" + values[at] % WIDTH, WIDTH);
    hid_t strings = new_dataset(file, "spaced", spaced, LEN, H5D_CONTIGUOUS);
    REPEAT(10) {
        OK(H5Dwrite(strings, ended, H5S_ALL, H5S_ALL, NONE, words));
        OK(H5Dread(strings, ended, H5S_ALL, H5S_ALL, NONE, words)), sum += strlen(words[at]);
    }
}

#define READS(loop) {#loop, loop, H5F_ACC_RDONLY}
#define WRITES(loop) {#loop, loop, H5F_ACC_RDWR}
static const struct {
    const char *name;
    void (*run)(void);
    unsigned flags;
} LOOPS[] = {
    READS(read_elements_in_order), READS(read_scattered_elements), READS(read_scattered_chunked_elements),
    WRITES(increment_elements_in_order), WRITES(increment_scattered_elements), WRITES(increment_chunked_elements),
    WRITES(increment_compact_elements), READS(read_one_dataset_again), WRITES(overwrite_one_dataset),
    READS(read_single_strings), WRITES(overwrite_single_strings), WRITES(append_elements), WRITES(shrink_by_one),
    WRITES(shrink_grow_and_write), WRITES(write_stored_chunks), READS(read_an_open_attribute),
    WRITES(write_and_read_an_attribute), WRITES(write_an_attribute_and_flush), READS(read_attributes_by_path),
    WRITES(replace_an_attribute), READS(ask_for_attributes), READS(iterate_over_attributes), READS(ask_for_links),
    READS(fail_to_open), READS(open_through_a_long_path), READS(get_object_info), READS(visit_objects),
    READS(iterate_over_links), WRITES(move_links), WRITES(link_and_unlink), WRITES(replace_a_dataset),
    WRITES(copy_datasets), READS(follow_references), READS(get_names), READS(get_space_and_type),
    READS(get_creation_lists), READS(create_files), READS(reopen_to_read), READS(reopen_to_write), READS(create_spaces),
    READS(append_points), READS(unite_boxes), READS(build_compounds), READS(convert_a_few), READS(fill_in_lists),
    READS(prepend_points), READS(count_a_growing_union), READS(project_parts_of_a_union), READS(list_external_files),
    READS(convert_long_doubles), READS(read_through_a_transform), WRITES(open_a_long_attribute), WRITES(move_a_large_group),
    WRITES(move_it_into_renamed_groups), READS(reopen_to_change_a_string), READS(reopen_a_file_of_many_gaps),
    WRITES(ask_for_the_latest_link), WRITES(change_the_padding_of_strings),
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    hid_t closing_all = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fclose_degree(closing_all, H5F_CLOSE_STRONG);
    scalar = H5Screate(H5S_SCALAR), path = arguments[count - 1];
    REPEAT(LEN) values[at] = at * 37 % 101;
    if (count == 3 && strcmp(arguments[1], "prepare") == 0)
        return file = OK(H5Fcreate(path, H5F_ACC_TRUNC, NONE, closing_all)), prepare(), H5Fclose(file);
    REPEAT((int)(sizeof LOOPS / sizeof *LOOPS)) {
        if (count == 1) puts(LOOPS[at].name);
        if (count != 3 || strcmp(arguments[1], LOOPS[at].name) != 0) continue;
        double start = now();
        file = OK(H5Fopen(path, LOOPS[at].flags, closing_all)), LOOPS[at].run(), OK(H5Fclose(file));
        printf("%.9f %lu\n", now() - start, sum);
    }
}
