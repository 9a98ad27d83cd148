#include "check.h"

static hid_t transform(const char *expression) {
    hid_t list = OK(H5Pcreate(H5P_DATASET_XFER));
    OK(H5Pset_data_transform(list, expression));
    return list;
}

int main(void) {
    hid_t file = OK(H5Fcreate("heat.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t three = H5Screate_simple(1, (hsize_t[]){3}, NULL), odd = H5Screate_simple(1, (hsize_t[]){6}, NULL);
    hid_t dataset = OK(H5Dcreate2(file, "t", H5T_STD_I32BE, three, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Sselect_hyperslab(odd, H5S_SELECT_SET, (hsize_t[]){1}, (hsize_t[]){2}, (hsize_t[]){3}, NULL));

    int celsius[] = {7, -40, 7, 0, 7, 101}, stored[3];
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, odd, H5S_ALL, transform("c * (9 / 5.0) + 32"), celsius));
    OK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored));
    CHECK(stored[0] == -40 && stored[1] == 32 && stored[2] == 213 && celsius[5] == 101);
    OK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, transform("x / 3 * 3 + 1 / 2"), stored));
    CHECK(stored[0] == -39 && stored[1] == 30 && stored[2] == 213);

    double values[] = {7, 7, 7, 7, 7, 7};
    hid_t list = transform("x*x - 2.5e-1*x");
    OK(H5Dread(dataset, H5T_NATIVE_DOUBLE, odd, H5S_ALL, list, values));
    CHECK(values[0] == 7 && values[1] == 1610 && values[3] == 1016 && values[4] == 7);
    hid_t twice = H5Screate_simple(1, (hsize_t[]){6}, NULL);
    OK(H5Sselect_elements(twice, H5S_SELECT_SET, 3, (hsize_t[]){4, 0, 4}));
    OK(H5Dread(dataset, H5T_NATIVE_DOUBLE, twice, H5S_ALL, transform("x + 1"), values));
    CHECK(values[0] == 33 && values[4] == 214);
    char text[20];
    CHECK(H5Pget_data_transform(list, text, sizeof text) == 14 && strcmp(text, "x*x - 2.5e-1*x") == 0);
    FAILS(H5Pset_data_transform(H5Pcreate(H5P_DATASET_XFER), "x * (2"));
    FAILS(H5Pget_data_transform(H5Pcreate(H5P_DATASET_XFER), text, sizeof text));
    return 0;
}
