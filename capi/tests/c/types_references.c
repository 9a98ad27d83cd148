/* References of both generations, and attributes by their position. */
#include "check.h"

static hid_t create(const char *name) { return OK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)); }

static hid_t attribute(hid_t place, const char *name, hid_t type, hsize_t len, const void *values) {
    hid_t made = OK(H5Acreate1(place, name, type, H5Screate_simple(1, &len, NULL), H5P_DEFAULT));
    OK(H5Awrite(made, type, values));
    return made;
}

static void original(hid_t file, hid_t region) {
    hobj_ref_t object;
    hdset_reg_ref_t part;
    char name[16];
    OK(H5Rcreate(&object, file, "data", H5R_OBJECT, -1));
    OK(H5Rcreate(&part, file, "data", H5R_DATASET_REGION, region));
    CHECK(H5Rget_obj_type1(file, H5R_OBJECT, &object) == H5G_DATASET);
    CHECK(H5Rget_name(file, H5R_DATASET_REGION, &part, name, sizeof name) == 5 && strcmp(name, "/data") == 0);
    CHECK(H5Sget_select_npoints(H5Rget_region(file, H5R_DATASET_REGION, &part)) == 3);
    OK(H5Dclose(H5Rdereference2(file, H5Pcreate(H5P_DATASET_ACCESS), H5R_OBJECT, &object)));
    FAILS(H5Rdereference1(file, H5R_OBJECT, &(hobj_ref_t){0}));

    H5R_ref_t revised;
    hid_t stored = attribute(file, "original", H5T_STD_REF_DSETREG, 1, &part);
    OK(H5Aread(stored, H5T_STD_REF, &revised));
    CHECK(H5Sget_select_npoints(H5Ropen_region(&revised, H5P_DEFAULT, H5P_DEFAULT)) == 3);
    OK(H5Rdestroy(&revised));
    OK(H5Aclose(stored));
}

static void revised(hid_t file, hid_t region) {
    H5R_ref_t made[3], read[3], copy;
    char name[16];
    OK(H5Rcreate_object(file, "data", H5P_DEFAULT, &made[0]));
    OK(H5Rcreate_region(file, "data", region, H5P_DEFAULT, &made[1]));
    OK(H5Rcreate_attr(file, "/", "original", H5P_DEFAULT, &made[2]));
    hid_t other = create("other.h5"), stored = attribute(other, "revised", H5T_STD_REF, 3, made);
    OK(H5Aread(stored, H5T_STD_REF, read));
    CHECK(H5Rget_type(&read[0]) == H5R_OBJECT2 && H5Rget_type(&read[1]) == H5R_DATASET_REGION2);
    CHECK(H5Rget_file_name(&made[0], name, sizeof name) == 7 && strcmp(name, "main.h5") == 0);
    CHECK(H5Rget_obj_name(&read[1], H5P_DEFAULT, name, sizeof name) == 5 && strcmp(name, "/data") == 0);
    CHECK(H5Rget_attr_name(&read[2], name, sizeof name) == 8 && strcmp(name, "original") == 0);
    H5O_type_t kind;
    OK(H5Rget_obj_type3(&read[2], H5P_DEFAULT, &kind));
    CHECK(kind == H5O_TYPE_GROUP);
    OK(H5Aclose(H5Ropen_attr(&read[2], H5P_DEFAULT, H5P_DEFAULT)));
    OK(H5Rcopy(&made[1], &copy));
    CHECK(H5Requal(&copy, &made[1]) > 0 && H5Requal(&copy, &made[0]) == 0);
    OK(H5Treclaim(H5T_STD_REF, H5Aget_space(stored), H5P_DEFAULT, read));
    for (int at = 0; at < 3; at++) OK(H5Rdestroy(&made[at]));
    OK(H5Aclose(stored));
    OK(H5Fclose(other));

    /* A reference keeps its file open. */
    OK(H5Fclose(file));
    CHECK(H5Sget_select_npoints(H5Ropen_region(&copy, H5P_DEFAULT, H5P_DEFAULT)) == 3);
    OK(H5Dclose(H5Ropen_object(&copy, H5P_DEFAULT, H5P_DEFAULT)));
    OK(H5Rdestroy(&copy));
    OK(H5Fclose(create("main.h5")));
}

static herr_t stop_at_a(hid_t place, const char *name, void *context) { return name[0] == 'a' ? 7 : 0; }

static char first_by_name(hid_t group) {
    char name[2];
    OK(H5Aget_name_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, 0, name, sizeof name, H5P_DEFAULT));
    return name[0];
}

static void positions(hid_t file) {
    hid_t group = OK(H5Gcreate2(file, "group", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Aclose(attribute(group, "c", H5T_NATIVE_INT, 1, &(int){3})));
    CHECK(first_by_name(group) == 'c');
    OK(H5Aclose(attribute(group, "a", H5T_NATIVE_INT, 1, &(int){1})));
    OK(H5Aclose(attribute(group, "b", H5T_NATIVE_INT, 1, &(int){2})));
    CHECK(first_by_name(group) == 'a' && H5Aget_num_attrs(group) == 3);
    unsigned position = 0;
    CHECK(H5Aiterate1(group, &position, stop_at_a, NULL) == 7 && position == 2);
    double value;
    hid_t last = OK(H5Aopen_idx(group, 2));
    OK(H5Aread(last, H5T_NATIVE_DOUBLE, &value));
    CHECK(value == 2);
    OK(H5Aclose(last));
    OK(H5Arename(group, "a", "z"));
    CHECK(first_by_name(group) == 'b');
    OK(H5Adelete_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, 0, H5P_DEFAULT));
    CHECK(first_by_name(group) == 'c');

    /* h5dump gives a comment no room for its NUL. */
    char comment[] = "....";
    OK(H5Oset_comment(group, "abc"));
    CHECK(H5Oget_comment(group, comment, 3) == 3 && strcmp(comment, "abc.") == 0);
    OK(H5Gclose(group));
}

int main(void) {
    hid_t file = create("main.h5"), region = OK(H5Screate_simple(1, (hsize_t[]){10}, NULL));
    OK(H5Dclose(H5Dcreate1(file, "data", H5T_NATIVE_INT, region, H5P_DEFAULT)));
    OK(H5Sselect_hyperslab(region, H5S_SELECT_SET, (hsize_t[]){1}, (hsize_t[]){2}, (hsize_t[]){3}, NULL));
    positions(file);
    original(file, region);
    revised(file, region);
}
