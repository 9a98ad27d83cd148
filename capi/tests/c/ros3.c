// The list of the driver for S3. No file is opened.
#include "check.h"

int main(void) {
    H5FD_ros3_fapl_t given = {H5FD_CURR_ROS3_FAPL_T_VERSION, true, "eu-west-1", "id", "key"}, found;
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    char text[8];
    size_t block, cache;
    bool keeps_first;
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);

    CHECK(H5Pget_fapl_ros3(list, &found) < 0 && H5Pset_fapl_ros3_token(list, "token") < 0);
    CHECK(H5Pset_fapl_ros3(list, &given) >= 0 && H5Pget_driver(list) == H5FD_ROS3);
    CHECK(H5Pget_fapl_ros3_block_caching(list, &block, &cache, &keeps_first) >= 0);
    CHECK(block == HDF5_ROS3_VFD_DEFAULT_BLOCK_SIZE && cache == 64 << 20 && keeps_first);
    CHECK(H5Pset_fapl_ros3_token(list, "a long token") >= 0 && H5Pset_fapl_ros3_endpoint(list, "place") >= 0);
    CHECK(H5Pset_fapl_ros3_block_caching(list, 1024, 4096, false) >= 0);

    hid_t copy = H5Pcopy(list);
    CHECK(H5Pget_fapl_ros3(copy, &found) >= 0 && found.authenticate && !strcmp(found.secret_key, "key"));
    CHECK(H5Pget_fapl_ros3_token(copy, sizeof text, text) >= 0 && !strcmp(text, "a long "));
    CHECK(H5Pget_fapl_ros3_token(copy, 0, text) < 0);
    CHECK(H5Pget_fapl_ros3_endpoint(copy, sizeof text, text) >= 0 && !strcmp(text, "place"));
    CHECK(H5Pget_fapl_ros3_block_caching(copy, &block, &cache, &keeps_first) >= 0);
    CHECK(block == 1024 && cache == 4096 && !keeps_first);

    given.version = 2;
    CHECK(H5Pset_fapl_ros3(list, &given) < 0);
    CHECK(H5FDis_driver_registered_by_name("ros3") > 0);
    CHECK(H5Pclose(copy) >= 0 && H5Pclose(list) >= 0);
    return 0;
}
