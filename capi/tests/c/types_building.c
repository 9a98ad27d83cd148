/* Types that are built in steps, locked, made native, encoded and committed. */
#include "check.h"

static void numbers(void) {
    hid_t type = OK(H5Tcopy(H5T_STD_I32BE));
    OK(H5Tset_precision(type, 20));
    OK(H5Tset_offset(type, 16));
    CHECK(H5Tget_size(type) == 5);
    OK(H5Tset_size(type, 3));
    CHECK(H5Tget_offset(type) == 4 && H5Tget_precision(type) == 20);
    H5T_pad_t below, above;
    OK(H5Tset_pad(type, H5T_PAD_ONE, H5T_PAD_ZERO));
    OK(H5Tget_pad(type, &below, &above));
    CHECK(below == H5T_PAD_ONE && above == H5T_PAD_ZERO);
    unsigned char bytes[4] = {0x12, 0x34, 0x5f};
    OK(H5Tconvert(type, H5T_STD_U32BE, 1, bytes, NULL, H5P_DEFAULT));
    CHECK(memcmp(bytes, "\x00\x01\x23\x45", 4) == 0);
    CHECK(H5Tequal(H5Tget_native_type(type, H5T_DIR_ASCEND), H5T_NATIVE_INT) > 0);
    OK(H5Tlock(type));
    FAILS(H5Tset_sign(type, H5T_SGN_NONE));
    FAILS(H5Tclose(type));
    FAILS(H5Tset_order(H5T_NATIVE_INT, H5T_ORDER_BE));

    hid_t half = OK(H5Tcopy(H5T_IEEE_F32LE));
    FAILS(H5Tset_size(half, 2));
    FAILS(H5Tset_fields(half, 15, 9, 5, 0, 10));
    OK(H5Tset_fields(half, 15, 10, 5, 0, 10));
    OK(H5Tset_size(half, 2));
    OK(H5Tset_ebias(half, 15));
    CHECK(H5Tequal(half, H5T_IEEE_F16LE) > 0);
    CHECK(H5Tget_norm(half) == H5T_NORM_IMPLIED && H5Tget_inpad(half) == H5T_PAD_ZERO);
    CHECK(H5Tequal(H5Tcomplex_create(half), H5T_COMPLEX_IEEE_F16LE) > 0);

    union { long double wide; double narrow; } number = {.wide = -2.5L};
    OK(H5Tconvert(H5T_NATIVE_LDOUBLE, H5T_NATIVE_DOUBLE, 1, &number, NULL, H5P_DEFAULT));
    CHECK(number.narrow == -2.5);
}

static hid_t colours(void) {
    hid_t type = OK(H5Tenum_create(H5T_STD_I16BE));
    OK(H5Tenum_insert(type, "red", "\x00\x01"));
    OK(H5Tenum_insert(type, "green", "\x01\x00"));
    FAILS(H5Tenum_insert(type, "blue", "\x01\x00"));
    FAILS(H5Tset_size(type, 4));
    char name[8];
    FAILS(H5Tenum_nameof(type, "\x01\x00", name, 5));
    FAILS(H5Tenum_nameof(type, "\x02\x00", name, sizeof name));
    OK(H5Tenum_nameof(type, "\x01\x00", name, 6));
    CHECK(strcmp(name, "green") == 0);
    short value;
    OK(H5Tenum_valueof(H5Tget_native_type(type, H5T_DIR_DEFAULT), "green", &value));
    CHECK(value == 256);
    return type;
}

static hid_t record(void) {
    struct record { char flag; char *name; short colour; double pair[2]; hvl_t list; int last; };
    hid_t text = OK(H5Tcreate(H5T_STRING, H5T_VARIABLE)), type = OK(H5Tcreate(H5T_COMPOUND, 100));
    OK(H5Tset_size(text, 5));
    CHECK(H5Tis_variable_str(text) > 0);
    OK(H5Tinsert(type, "flag", 1, H5T_STD_I8BE));
    OK(H5Tinsert(type, "name", 3, text));
    OK(H5Tinsert(type, "colour", 11, colours()));
    OK(H5Tinsert(type, "pair", 20, H5Tarray_create2(H5T_IEEE_F64BE, 1, (hsize_t[]){2})));
    OK(H5Tinsert(type, "list", 40, H5Tvlen_create(H5T_STD_U8LE)));
    OK(H5Tinsert(type, "last", 60, H5T_STD_I32LE));
    FAILS(H5Tinsert(type, "overlapping", 63, H5T_STD_I32LE));
    FAILS(H5Tinsert(type, "beyond", 97, H5T_STD_I32LE));
    FAILS(H5Tinsert(type, "last", 70, H5T_STD_I32LE));
    FAILS(H5Tset_size(type, 63));
    CHECK(H5Tget_order(type) == H5T_ORDER_MIXED && H5Tget_member_index(type, "list") == 4);
    CHECK(H5Tdetect_class(text, H5T_VLEN) == 0 && H5Tdetect_class(type, H5T_ENUM) > 0);
    hid_t native = OK(H5Tget_native_type(type, H5T_DIR_DEFAULT));
    CHECK(H5Tget_size(native) == sizeof(struct record));
    CHECK(H5Tget_member_offset(native, 3) == offsetof(struct record, pair));
    OK(H5Tpack(type));
    CHECK(H5Tget_size(type) == 1 + 8 + 2 + 16 + 16 + 4);
    return type;
}

int main(void) {
    numbers();
    hid_t type = record();
    size_t len = 0;
    OK(H5Tencode(type, NULL, &len));
    char *encoded = malloc(len);
    OK(H5Tencode(type, encoded, &len));
    CHECK(H5Tequal(type, H5Tdecode2(encoded, len)) > 0 && H5Tequal(type, H5Tdecode1(encoded)) > 0);
    FAILS(H5Tdecode2(encoded, len / 2));
    free(encoded);

    hid_t file = OK(H5Fcreate("types.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t list = OK(H5Pcreate(H5P_DATATYPE_CREATE));
    OK(H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED));
    FAILS(H5Tcommit1(file, "empty", H5Tcreate(H5T_COMPOUND, 4)));
    hid_t copy = OK(H5Tcopy(type));
    OK(H5Tcommit2(file, "record", type, H5P_DEFAULT, list, H5P_DEFAULT));
    CHECK(H5Tcommitted(type) > 0 && H5Tcommitted(copy) == 0 && H5Fget_obj_count(file, H5F_OBJ_DATATYPE) == 1);
    OK(H5Tflush(type));
    OK(H5Trefresh(type));
    OK(H5Tclose(type));
    type = OK(H5Topen1(file, "record"));
    unsigned order;
    OK(H5Pget_attr_creation_order(H5Tget_create_plist(type), &order));
    CHECK(order == H5P_CRT_ORDER_TRACKED && H5Tequal(type, copy) > 0);
    OK(H5Tclose(type));
    OK(H5Fclose(file));
}
