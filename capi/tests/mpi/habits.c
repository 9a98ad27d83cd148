/* What real MPI codes do, and parallel libhdf5 forgives. */
#include "../c/check.h"

static int rank, size;

static hid_t access_list(void) {
    hid_t list = OK(H5Pcreate(H5P_FILE_ACCESS));
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "striping_unit", "65536");
    OK(H5Pset_fapl_mpio(list, MPI_COMM_WORLD, info));
    unsigned long features;
    OK(H5FDdriver_query(H5Pget_driver(list), &features));
    CHECK(features & H5FD_FEAT_HAS_MPI);
    MPI_Info_free(&info);
    OK(H5Pset_all_coll_metadata_ops(list, true));
    OK(H5Pset_coll_metadata_write(list, true));
    return list;
}

static hid_t new_numbers(hid_t file, const char *name, hsize_t count, hid_t creation) {
    hid_t space = OK(H5Screate_simple(1, &count, NULL));
    hid_t dataset = OK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    OK(H5Sclose(space));
    return dataset;
}

static void write_one(hid_t dataset, hsize_t at, int value, hid_t transfer) {
    hid_t space = OK(H5Dget_space(dataset));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, &at, NULL, (hsize_t[]){1}, NULL));
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_BLOCK, space, transfer, &value));
    OK(H5Sclose(space));
}

static void check_numbers(hid_t file, const char *name, int count, int first) {
    int found[64];
    hid_t dataset = OK(H5Dopen2(file, name, H5P_DEFAULT));
    OK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    for (int at = 0; at < count; at++) CHECK(found[at] == first + at);
    OK(H5Dclose(dataset));
}

static int attribute_of(hid_t file, const char *name) {
    int value;
    hid_t attribute = OK(H5Aopen(file, name, H5P_DEFAULT));
    OK(H5Aread(attribute, H5T_NATIVE_INT, &value));
    OK(H5Aclose(attribute));
    return value;
}

static void lists_remember(hid_t access, hid_t together) {
    MPI_Comm comm;
    MPI_Info info;
    H5FD_mpio_xfer_t mode;
    char value[16];
    int relation, is_there;
    bool flag;
    CHECK(H5Pget_driver(access) == H5FD_MPIO);
    OK(H5Pget_fapl_mpio(access, &comm, &info));
    MPI_Comm_compare(comm, MPI_COMM_WORLD, &relation);
    MPI_Info_get(info, "striping_unit", 15, value, &is_there);
    CHECK(relation == MPI_CONGRUENT && is_there && !strcmp(value, "65536"));
    hid_t other = OK(H5Pcreate(H5P_FILE_ACCESS)), links = OK(H5Pcreate(H5P_DATASET_ACCESS));
    FAILS(H5Pget_fapl_mpio(other, NULL, NULL));
    OK(H5Pset_mpi_params(other, comm, info));
    MPI_Comm_free(&comm), MPI_Info_free(&info);
    OK(H5Pget_mpi_params(other, &comm, &info));
    CHECK(comm != MPI_COMM_NULL && info != MPI_INFO_NULL);
    MPI_Comm_free(&comm), MPI_Info_free(&info);
    OK(H5Pget_coll_metadata_write(access, &flag));
    CHECK(flag);
    OK(H5Pget_all_coll_metadata_ops(links, &flag));
    CHECK(!flag);
    OK(H5Pset_all_coll_metadata_ops(links, true)), OK(H5Pget_all_coll_metadata_ops(links, &flag));
    CHECK(flag);
    OK(H5Pget_dxpl_mpio(together, &mode));
    CHECK(mode == H5FD_MPIO_COLLECTIVE);
    OK(H5Pclose(other)), OK(H5Pclose(links));
}

static void write_file(hid_t access, hid_t together) {
    hid_t file = OK(H5Fcreate("habits.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access)), scalar = OK(H5Screate(H5S_SCALAR));

    /* Each rank has its own value for an attribute, and reads that back. */
    int value = 100 + rank;
    hid_t attribute = OK(H5Acreate2(file, "differs", H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Awrite(attribute, H5T_NATIVE_INT, &value)), OK(H5Aclose(attribute));
    CHECK(attribute_of(file, "differs") == value);

    /* One collective call, with a dataset for each rank. */
    hid_t own[64];
    for (int other = 0; other < size; other++) own[other] = new_numbers(file, (char[]){'A' + other, 0}, 1, H5P_DEFAULT);
    write_one(own[rank], 0, 50 + rank, together);
    for (int other = 0; other < size; other++) OK(H5Dclose(own[(other + rank) % size]));

    hid_t creation = OK(H5Pcreate(H5P_DATASET_CREATE));
    OK(H5Pset_chunk(creation, 1, (hsize_t[]){size})), OK(H5Pset_deflate(creation, 4));
    hid_t packed = new_numbers(file, "packed", size, creation), plain = new_numbers(file, "plain", size, H5P_DEFAULT);
    write_one(packed, rank, 10 + rank, together);
    H5D_mpio_actual_io_mode_t mode;
    H5D_mpio_actual_chunk_opt_mode_t chunk_mode;
    uint32_t local, global;
    OK(H5Pget_mpio_actual_io_mode(together, &mode)), OK(H5Pget_mpio_no_collective_cause(together, &local, &global));
    OK(H5Pget_mpio_actual_chunk_opt_mode(together, &chunk_mode));
    CHECK(mode == H5D_MPIO_CHUNK_COLLECTIVE && chunk_mode == H5D_MPIO_LINK_CHUNK && !local && !global);

    /* In the atomic mode a barrier is enough to see the others' writes. One rank opens an object alone. */
    bool is_atomic;
    OK(H5Fset_mpi_atomicity(file, true)), OK(H5Fget_mpi_atomicity(file, &is_atomic));
    CHECK(is_atomic);
    write_one(plain, rank, 20 + rank, H5P_DEFAULT);
    MPI_Barrier(MPI_COMM_WORLD);
    check_numbers(file, "plain", size, 20);

    OK(H5Pset_layout(creation, H5D_COMPACT)), OK(H5Premove_filter(creation, H5Z_FILTER_ALL));
    hid_t compact = new_numbers(file, "compact", 1, creation);
    write_one(compact, 0, 30, H5P_DEFAULT);

    OK(H5Fclose(OK(H5Freopen(file))));
    FAILS(H5Fclose(file));
    hid_t ids[] = {packed, plain, compact};
    for (int at = 0; at < 3; at++) OK(H5Dclose(ids[(at + rank) % 3]));
    OK(H5Fclose(file));
}

/* With the weak degree, half of the ranks close the file first. */
static void close_in_any_order(hid_t access) {
    hid_t weak = OK(H5Pcopy(access));
    OK(H5Pset_fclose_degree(weak, H5F_CLOSE_WEAK));
    hid_t file = OK(H5Fopen("habits.h5", H5F_ACC_RDWR, weak)), dataset = new_numbers(file, "late", size, H5P_DEFAULT);
    if (rank % 2) OK(H5Fclose(file));
    write_one(dataset, rank, 40 + rank, H5P_DEFAULT);
    OK(H5Dclose(dataset));
    if (rank % 2 == 0) OK(H5Fclose(file));
    OK(H5Pclose(weak));
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    hid_t access = access_list(), together = OK(H5Pcreate(H5P_DATASET_XFER));
    OK(H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE)), OK(H5Pset_dxpl_mpio_chunk_opt(together, H5FD_MPIO_CHUNK_ONE_IO));
    OK(H5Pset_dxpl_mpio_collective_opt(together, H5FD_MPIO_COLLECTIVE_IO));
    OK(H5Pset_dxpl_mpio_chunk_opt_num(together, 1)), OK(H5Pset_dxpl_mpio_chunk_opt_ratio(together, 50));
    lists_remember(access, together);
    write_file(access, together);
    close_in_any_order(access);
    MPI_Barrier(MPI_COMM_WORLD);

    hid_t file = OK(H5Fopen("habits.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    CHECK(attribute_of(file, "differs") >= 100 && attribute_of(file, "differs") < 100 + size);
    for (int other = 0; other < size; other++) check_numbers(file, (char[]){'A' + other, 0}, 1, 50 + other);
    check_numbers(file, "packed", size, 10), check_numbers(file, "plain", size, 20);
    check_numbers(file, "compact", 1, 30), check_numbers(file, "late", size, 40);
    OK(H5Fclose(file));

    OK(H5Fclose(OK(H5Fcreate("gone.h5", H5F_ACC_EXCL, H5P_DEFAULT, access))));
    CHECK(H5Fis_accessible("gone.h5", access) > 0);
    OK(H5Fdelete("gone.h5", access));
    CHECK(!fopen("gone.h5", "r"));

    /* The end of MPI closes what the program has not. */
    write_one(new_numbers(OK(H5Fcreate("left.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access)), "left", size, H5P_DEFAULT), rank, 60 + rank, together);
    return MPI_Finalize();
}
