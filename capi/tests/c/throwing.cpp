// A reporter that turns each failure into an exception.
#include <hdf5.h>

#include <stdexcept>

static herr_t raise(hid_t, void *) { throw std::runtime_error("a call failed"); }

int main() {
    H5Eset_auto2(H5E_DEFAULT, raise, nullptr);
    hid_t file = H5Fcreate("throwing.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    int caught = 0;
    for (int round = 0; round < 3; round++) {
        try {
            H5Dopen2(file, "absent", H5P_DEFAULT);
        } catch (const std::runtime_error &) {
            caught += H5Eget_num(H5E_DEFAULT) > 0;
        }
    }
    return caught == 3 && H5Fclose(file) == 0 ? 0 : 1;
}
