/* The program's say in conversion: its functions, its background, its exceptions and its allocator. */
#include "check.h"

static int initialised, freed, blocks;

/* Reads two digits as a short. */
static herr_t parse(hid_t from, hid_t to, H5T_cdata_t *data, size_t count, size_t stride, size_t background_stride,
                    void *buffer, void *background, hid_t list) {
    if (data->command == H5T_CONV_INIT) {
        if (H5Tget_size(from) != 2 || H5Tequal(to, H5T_NATIVE_SHORT) <= 0) return -1;
        initialised++;
        data->priv = &initialised;
        return 0;
    }
    CHECK(data->priv == &initialised);
    freed += data->command == H5T_CONV_FREE;
    for (size_t at = 0; data->command == H5T_CONV_CONV && at < count; at++) {
        char *digits = (char *)buffer + at * (stride ? stride : 2);
        short number = (digits[0] - '0') * 10 + digits[1] - '0';
        memcpy(digits, &number, 2);
    }
    return 0;
}

static hid_t dataset_of(hid_t file, hid_t type, hsize_t len, const void *values) {
    hid_t dataset = OK(H5Dcreate_anon(file, type, H5Screate_simple(1, &len, NULL), H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    return dataset;
}

static void members(hid_t file) {
    struct stored { char digits[2]; int count; char *note; } stored[] = {{"12", 1, "a"}, {"34", 2, "bc"}};
    struct wanted { double extra; short digits; long count; int unnamed; char *note; } wanted[3];
    hid_t digits = OK(H5Tcreate(H5T_STRING, 2)), text = OK(H5Tcreate(H5T_STRING, H5T_VARIABLE));
    hid_t from = OK(H5Tcreate(H5T_COMPOUND, sizeof *stored)), to = OK(H5Tcreate(H5T_COMPOUND, sizeof *wanted));
    OK(H5Tinsert(from, "digits", offsetof(struct stored, digits), digits));
    OK(H5Tinsert(from, "count", offsetof(struct stored, count), H5T_NATIVE_INT));
    OK(H5Tinsert(from, "note", offsetof(struct stored, note), text));
    OK(H5Tinsert(to, "extra", offsetof(struct wanted, extra), H5T_NATIVE_DOUBLE));
    OK(H5Tinsert(to, "digits", offsetof(struct wanted, digits), H5T_NATIVE_SHORT));
    OK(H5Tinsert(to, "count", offsetof(struct wanted, count), H5T_NATIVE_LONG));
    OK(H5Tinsert(to, "note", offsetof(struct wanted, note), text));
    hid_t dataset = dataset_of(file, from, 2, stored), ends = OK(H5Screate_simple(1, (hsize_t[]){3}, NULL));
    OK(H5Sselect_elements(ends, H5S_SELECT_SET, 2, (hsize_t[]){2, 0}));
    for (int at = 0; at < 3; at++) wanted[at] = (struct wanted){at + 0.5, -1, -1, at + 7, NULL};
    FAILS(H5Dread(dataset, to, ends, H5S_ALL, H5P_DEFAULT, wanted));

    OK(H5Tregister(H5T_PERS_SOFT, "parse", H5T_C_S1, H5T_NATIVE_INT, parse));
    OK(H5Dread(dataset, to, ends, H5S_ALL, H5P_DEFAULT, wanted));
    CHECK(wanted[2].digits == 12 && wanted[2].count == 1 && strcmp(wanted[2].note, "a") == 0);
    CHECK(wanted[0].digits == 34 && wanted[0].count == 2 && strcmp(wanted[0].note, "bc") == 0);
    CHECK(wanted[1].digits == -1 && wanted[1].count == -1);
    for (int at = 0; at < 3; at++) CHECK(wanted[at].extra == at + 0.5 && wanted[at].unnamed == at + 7);
    OK(H5Treclaim(to, ends, H5P_DEFAULT, wanted));

    H5T_cdata_t *data;
    CHECK(H5Tfind(digits, H5T_NATIVE_SHORT, &data) == parse && data->priv == &initialised);
    CHECK(H5Tfind(from, to, &data) && data->need_bkg == H5T_BKG_YES);
    FAILS(H5Tconvert(digits, H5T_NATIVE_INT, 1, wanted, NULL, H5P_DEFAULT));
    OK(H5Tunregister(H5T_PERS_SOFT, "parse", -1, -1, parse));
    CHECK(initialised == 1 && freed == 1);
    CHECK(H5Tcompiler_conv(H5T_NATIVE_INT, H5T_NATIVE_FLOAT) > 0 && !H5Tcompiler_conv(H5T_STD_I32BE, H5T_STD_I64BE));
}

/* A type that names one field of a struct leaves the others alone, in memory and in the file. */
static void one_field(hid_t file) {
    struct pair { int a, b; } pair = {1, 2};
    hid_t both = OK(H5Tcreate(H5T_COMPOUND, sizeof pair));
    OK(H5Tinsert(both, "a", 0, H5T_NATIVE_INT));
    hid_t first = OK(H5Tcopy(both));
    OK(H5Tinsert(both, "b", sizeof(int), H5T_NATIVE_INT));
    hid_t dataset = dataset_of(file, both, 1, &pair);
    OK(H5Dwrite(dataset, first, H5S_ALL, H5S_ALL, H5P_DEFAULT, &(struct pair){3, 4}));
    pair.b = 9;
    OK(H5Dread(dataset, first, H5S_ALL, H5S_ALL, H5P_DEFAULT, &pair));
    CHECK(pair.a == 3 && pair.b == 9);
    OK(H5Dread(dataset, both, H5S_ALL, H5S_ALL, H5P_DEFAULT, &pair));
    CHECK(pair.b == 2);

    struct pair pairs[2] = {{1, 2}, {3, 4}};
    hid_t other = OK(H5Tcopy(first));
    OK(H5Tinsert(other, "c", sizeof(int), H5T_NATIVE_INT));
    dataset = dataset_of(file, H5Tarray_create2(both, 1, (hsize_t[]){2}), 1, (struct pair[]){{5, 6}, {7, 8}});
    OK(H5Dread(dataset, H5Tarray_create2(other, 1, (hsize_t[]){2}), H5S_ALL, H5S_ALL, H5P_DEFAULT, pairs));
    CHECK(memcmp(pairs, (int[]){5, 2, 7, 4}, sizeof pairs) == 0);
}

/* So does one whose field is converted, whatever the layout and the selection in memory. */
static void converted_field(hid_t file, int is_chunked, hsize_t step) {
    enum { COUNT = 50000 };
    static struct reading { int own; double value; } got[2 * COUNT];
    static float given[COUNT];
    hid_t stored = OK(H5Tcreate(H5T_COMPOUND, sizeof *given)), wanted = OK(H5Tcreate(H5T_COMPOUND, sizeof *got));
    OK(H5Tinsert(stored, "value", 0, H5T_NATIVE_FLOAT));
    OK(H5Tinsert(wanted, "value", offsetof(struct reading, value), H5T_NATIVE_DOUBLE));
    hid_t all = OK(H5Screate_simple(1, (hsize_t[]){COUNT}, NULL)), list = OK(H5Pcreate(H5P_DATASET_CREATE));
    if (is_chunked) OK(H5Pset_chunk(list, 1, (hsize_t[]){700}));
    hid_t dataset = OK(H5Dcreate_anon(file, stored, all, list, H5P_DEFAULT));
    hid_t some = OK(H5Screate_simple(1, (hsize_t[]){2 * COUNT}, NULL));
    OK(H5Sselect_hyperslab(some, H5S_SELECT_SET, (hsize_t[]){0}, &step, (hsize_t[]){COUNT}, NULL));
    for (int at = 0; at < COUNT; at++) given[at] = at;
    for (int at = 0; at < 2 * COUNT; at++) got[at] = (struct reading){at, -1};
    OK(H5Dwrite(dataset, stored, H5S_ALL, H5S_ALL, H5P_DEFAULT, given));
    OK(H5Dread(dataset, wanted, some, H5S_ALL, H5P_DEFAULT, got));
    for (int at = 0; at < 2 * COUNT; at++)
        CHECK(got[at].own == at && got[at].value == (at % step == 0 && at / step < COUNT ? (int)(at / step) : -1));
}

static H5T_conv_ret_t on_exception(H5T_conv_except_t kind, hid_t from, hid_t to, void *source, void *target, void *aborts) {
    if (aborts) return H5T_CONV_ABORT;
    if (kind == H5T_CONV_EXCEPT_TRUNCATE) return H5T_CONV_UNHANDLED;
    *(signed char *)target = 100 + kind;
    return H5T_CONV_HANDLED;
}

static void exceptions(hid_t file) {
    hid_t dataset = dataset_of(file, H5T_NATIVE_DOUBLE, 4, (double[]){5, 1e3, -1e3, 2.5});
    hid_t list = OK(H5Pcreate(H5P_DATASET_XFER));
    signed char read[4];
    OK(H5Pset_type_conv_cb(list, on_exception, NULL));
    OK(H5Dread(dataset, H5T_NATIVE_SCHAR, H5S_ALL, H5S_ALL, list, read));
    CHECK(read[0] == 5 && read[1] == 100 + H5T_CONV_EXCEPT_RANGE_HI);
    CHECK(read[2] == 100 + H5T_CONV_EXCEPT_RANGE_LOW && read[3] == 2);
    dataset = dataset_of(file, H5T_NATIVE_SCHAR, 1, read);
    OK(H5Pset_type_conv_cb(list, on_exception, &list));
    FAILS(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, list, &(int){300}));
    OK(H5Dread(dataset, H5T_NATIVE_SCHAR, H5S_ALL, H5S_ALL, list, read));
    CHECK(read[0] == 5);
}

static void *allocate(size_t len, void *context) { return blocks++, (char *)malloc(len + 16) + 16; }
static void release(void *block, void *context) { blocks--, free((char *)block - 16); }

static void allocator(hid_t file) {
    hid_t text = OK(H5Tcreate(H5T_STRING, H5T_VARIABLE)), type = OK(H5Tvlen_create(text));
    hvl_t lists[] = {{2, (char *[]){"one", "three"}}, {0, NULL}};
    hid_t dataset = dataset_of(file, type, 2, lists), space = OK(H5Dget_space(dataset));
    hsize_t size;
    OK(H5Dvlen_get_buf_size(dataset, type, space, &size));
    CHECK(size == 2 * sizeof(char *) + 4 + 6);
    hid_t list = OK(H5Pcreate(H5P_DATASET_XFER));
    OK(H5Pset_vlen_mem_manager(list, allocate, NULL, release, NULL));
    OK(H5Dread(dataset, type, H5S_ALL, H5S_ALL, list, lists));
    CHECK(blocks == 3 && lists[1].len == 0 && strcmp(((char **)lists[0].p)[1], "three") == 0);
    OK(H5Dvlen_reclaim(type, space, list, lists));
    CHECK(blocks == 0);

    char *fill = "none";
    list = OK(H5Pcreate(H5P_DATASET_CREATE));
    OK(H5Pset_fill_value(list, text, &fill));
    dataset = OK(H5Dcreate_anon(file, text, H5Screate(H5S_SCALAR), list, H5P_DEFAULT));
    OK(H5Pget_fill_value(H5Dget_create_plist(dataset), text, &fill));
    CHECK(strcmp(fill, "none") == 0);
    free(fill);
}

static void many_in_place(void) {
    enum { COUNT = 10007 };
    static union { short shorts[COUNT]; double doubles[COUNT]; long double longs[COUNT]; } buffer;
    for (int at = 0; at < COUNT; at++) buffer.shorts[at] = at - 5000;
    OK(H5Tconvert(H5T_NATIVE_SHORT, H5T_NATIVE_DOUBLE, COUNT, &buffer, NULL, H5P_DEFAULT));
    OK(H5Tconvert(H5T_NATIVE_DOUBLE, H5T_NATIVE_LDOUBLE, COUNT, &buffer, NULL, H5P_DEFAULT));
    for (int at = 0; at < COUNT; at++) CHECK(buffer.longs[at] == at - 5000);
    for (int at = 0; at < COUNT; at++) buffer.longs[at] += 0.25;
    OK(H5Tconvert(H5T_NATIVE_LDOUBLE, H5T_NATIVE_DOUBLE, COUNT, &buffer, NULL, H5P_DEFAULT));
    for (int at = 0; at < COUNT; at++) CHECK(buffer.doubles[at] == at - 4999.75);
}

/* Between enums and ints, which count from 1. It takes the bytes as little-endian. */
static herr_t renumber(hid_t from, hid_t to, H5T_cdata_t *data, size_t count, size_t stride, size_t background_stride,
                       void *buffer, void *background, hid_t list) {
    if (data->command != H5T_CONV_CONV) return 0;
    size_t from_size = H5Tget_size(from), to_size = H5Tget_size(to);
    int change = H5Tget_class(from) == H5T_ENUM ? 1 : -1;
    for (size_t turn = 0; turn < count; turn++) {
        size_t at = to_size > from_size ? count - 1 - turn : turn;
        long value = 0;
        memcpy(&value, (char *)buffer + at * (stride ? stride : from_size), from_size);
        value += change;
        memcpy((char *)buffer + at * (stride ? stride : to_size), &value, to_size);
    }
    return 0;
}

/* Transfers of many strips, whose elements grow, shrink or keep their size, alone or between members that are copied. */
static void long_transfers(hid_t file, hid_t base, int in_records, hsize_t step) {
    enum { COUNT = 40003, SKIPPED = 3 };
    static int given[(COUNT * 2 + SKIPPED) * 4], got[(COUNT * 2 + SKIPPED) * 4];
    hid_t stored = OK(H5Tenum_create(base)), ints = H5T_NATIVE_INT;
    for (long value = 0; value < 7; value++) OK(H5Tenum_insert(stored, (char[]){'a' + value, 0}, &value));
    OK(H5Tregister(H5T_PERS_HARD, "renumber", stored, ints, renumber));
    OK(H5Tregister(H5T_PERS_HARD, "renumber", ints, stored, renumber));
    if (in_records) {
        hid_t records[] = {OK(H5Tcreate(H5T_COMPOUND, 12 + H5Tget_size(base))), OK(H5Tcreate(H5T_COMPOUND, 16))};
        for (int at = 0; at < 4; at++) {
            OK(H5Tinsert(records[0], (char[]){'a' + at, 0}, 4 * at, at == 3 ? stored : ints));
            OK(H5Tinsert(records[1], (char[]){'a' + at, 0}, (int[]){8, 12, 0, 4}[at], ints));
        }
        stored = records[0], ints = records[1];
    }
    size_t width = H5Tget_size(ints) / sizeof(int), len = sizeof given / sizeof(int);
    hid_t space = OK(H5Screate_simple(1, (hsize_t[]){len / width}, NULL)), all = OK(H5Screate_simple(1, (hsize_t[]){COUNT}, NULL));
    hid_t dataset = OK(H5Dcreate_anon(file, stored, all, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){SKIPPED}, &step, (hsize_t[]){COUNT}, NULL));
    for (size_t at = 0; at < len; at++) given[at] = 1 + at % 7, got[at] = -1;
    OK(H5Dwrite(dataset, ints, space, H5S_ALL, H5P_DEFAULT, given));
    OK(H5Dread(dataset, ints, space, H5S_ALL, H5P_DEFAULT, got));
    for (size_t at = 0; at < len; at++) {
        size_t number = at / width - SKIPPED;
        CHECK(given[at] == 1 + at % 7 && got[at] == (number % step == 0 && number / step < COUNT ? given[at] : -1));
    }
    OK(H5Tunregister(H5T_PERS_HARD, "renumber", -1, -1, renumber));
    OK(H5Dread(dataset, stored, H5S_ALL, H5S_ALL, H5P_DEFAULT, got));
    size_t last = SKIPPED + (COUNT - 1) * step;
    CHECK(((char *)got)[COUNT * H5Tget_size(stored) - H5Tget_size(base)] == given[last * width + in_records] - 1);
}

/* Without elements there is nothing to convert, so the types need not fit. */
static void empty_attribute(hid_t file, const char *name, hid_t space) {
    hid_t attribute = OK(H5Acreate2(file, name, H5T_C_S1, space, H5P_DEFAULT, H5P_DEFAULT));
    float value = 7;
    OK(H5Awrite(attribute, H5T_NATIVE_FLOAT, &value));
    OK(H5Aread(attribute, H5T_NATIVE_FLOAT, &value));
    CHECK(value == 7);
    FAILS(H5Aread(attribute, space, &value));
}

int main(void) {
    hid_t file = OK(H5Fcreate("conversion.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    members(file);
    one_field(file);
    for (int at = 0; at < 4; at++) converted_field(file, at % 2, 1 + at / 2);
    exceptions(file);
    allocator(file);
    many_in_place();
    empty_attribute(file, "null", OK(H5Screate(H5S_NULL)));
    empty_attribute(file, "no rows", OK(H5Screate_simple(1, (hsize_t[]){0}, NULL)));
    hid_t bases[] = {H5T_NATIVE_CHAR, H5T_NATIVE_INT, H5T_NATIVE_LONG};
    for (int at = 0; at < 12; at++) long_transfers(file, bases[at % 3], at / 3 % 2, 1 + at / 6);
}
