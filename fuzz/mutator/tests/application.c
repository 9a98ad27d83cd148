/* Prints the label of each channel of a recording, through libhdf5. It has one planted bug, which a valid file shows. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

static hssize_t count_of(hid_t dataset) { return H5Sget_simple_extent_npoints(H5Dget_space(dataset)); }

int main(int count, char **arguments) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
#ifdef __AFL_HAVE_MANUAL_CONTROL
    __AFL_INIT();
#endif
    hid_t file = count == 2 ? H5Fopen(arguments[1], H5F_ACC_RDONLY, H5P_DEFAULT) : H5I_INVALID_HID;
    hid_t gains = H5Dopen2(file, "gains", H5P_DEFAULT), labels = H5Dopen2(file, "labels", H5P_DEFAULT);
    hid_t text = H5Dget_type(labels);
    hssize_t channels = count_of(gains), label_count = count_of(labels);
    if (channels < 0 || channels > 64 || label_count < 1 || label_count > 64 || H5Tis_variable_str(text) <= 0) return 1;

    double gain[64];
    char *label[64] = {0};
    if (H5Dread(gains, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, gain) < 0) return 1;
    if (H5Dread(labels, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, label) < 0) return 1;
    for (hssize_t at = 0; at < channels; at++) {
        /* The planted bug: there may be fewer labels than channels. The message tells it from a crash in libhdf5. */
        if (at >= label_count) fputs("planted\n", stderr), abort();
        printf("%s: %g\n", label[at] ? label[at] : "", gain[at]);
    }
    return 0;
}
