/* A program's own filter, and a file in the program's own memory. */
#include "check.h"
#include <hdf5_hl.h>

enum { INVERT = 300, COUNT = 400000 };

static size_t invert(unsigned flags, size_t count, const unsigned params[], size_t len, size_t *room, void **buffer) {
    if (count != 2) return 0;
    unsigned char *out = H5allocate_memory(len, false);
    for (size_t at = 0; at < len; at++) out[at] = ((unsigned char *)*buffer)[at] ^ params[0];
    H5free_memory(*buffer);
    return *buffer = out, *room = len;
}

static htri_t takes_integers(hid_t list, hid_t type, hid_t space) { return H5Tget_class(type) == H5T_INTEGER; }

static herr_t note_chunk(hid_t list, hid_t type, hid_t space) {
    return H5Pmodify_filter(list, INVERT, H5Z_FLAG_MANDATORY, 2, (unsigned[]){0xff, H5Sget_simple_extent_npoints(space)});
}

static int numbers[COUNT], found[COUNT];

int main(void) {
    hid_t list = OK(H5Pcreate(H5P_DATASET_CREATE)), space = OK(H5Screate_simple(1, (hsize_t[]){COUNT}, NULL));
    hid_t file = OK(H5Fcreate("own.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Pset_chunk(list, 1, (hsize_t[]){COUNT / 8}));
    OK(H5Pset_filter(list, INVERT, H5Z_FLAG_MANDATORY, 0, NULL));
    FAILS(H5Dcreate2(file, "d", H5T_NATIVE_INT, space, H5P_DEFAULT, list, H5P_DEFAULT));
    OK(H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, INVERT, 1, 1, "invert", takes_integers, note_chunk, invert}));
    FAILS(H5Dcreate2(file, "d", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, list, H5P_DEFAULT));
    hid_t dataset = OK(H5Dcreate2(file, "d", H5T_NATIVE_INT, space, H5P_DEFAULT, list, H5P_DEFAULT));
    for (int at = 0; at < COUNT; at++) numbers[at] = at;
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers));
    uint32_t mask;
    unsigned params[2];
    OK(H5Dread_chunk2(dataset, H5P_DEFAULT, (hsize_t[]){0}, &mask, found, &(size_t){sizeof found}));
    OK(H5Pget_filter_by_id2(OK(H5Dget_create_plist(dataset)), INVERT, NULL, &(size_t){2}, params, 0, NULL, NULL));
    CHECK(found[5] == ~5 && mask == 0 && params[1] == COUNT / 8);
    OK(H5Dclose(dataset));

    OK(H5Fflush(file, H5F_SCOPE_LOCAL));
    size_t len = OK(H5Fget_file_image(file, NULL, 0));
    void *image = malloc(len);
    FAILS(H5Fget_file_image(file, image, len - 1));
    OK(H5Fget_file_image(file, image, len));
    OK(H5Fclose(file));
    file = OK(H5LTopen_file_image(image, len, H5LT_FILE_IMAGE_OPEN_RW | H5LT_FILE_IMAGE_DONT_COPY));
    OK(H5LTmake_dataset_int(file, "more", 1, (hsize_t[]){COUNT}, numbers));
    OK(H5LTread_dataset_int(file, "d", found));
    CHECK(!memcmp(found, numbers, sizeof found));
    OK(H5Fclose(file));

    OK(H5Zunregister(INVERT));
    file = OK(H5Fopen("own.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    FAILS(H5LTread_dataset_int(file, "d", found));
    CHECK(!H5Zfilter_avail(INVERT) && !H5Lexists(file, "more", H5P_DEFAULT));
}
