/* What belongs to no file: the native connector, and the ends of a program's own messages, properties and kinds of id. */
#include "check.h"

#include <unistd.h>

static bool is_native(hid_t connector) {
    int order = 1;
    OK(H5VLcmp_connector_cls(&order, connector, H5VL_NATIVE));
    OK(H5VLclose(connector));
    return order == 0;
}

static void connectors(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), chosen;
    CHECK(H5VLis_connector_registered_by_name("native") == 1 && H5VLis_connector_registered_by_name("other") == 0);
    CHECK(H5VLis_connector_registered_by_value(H5_VOL_NATIVE) == 1 && H5VLis_connector_registered_by_value(600) == 0);
    CHECK(is_native(OK(H5VLget_connector_id_by_name("native"))) && is_native(OK(H5VLget_connector_id_by_value(H5_VOL_NATIVE))));
    CHECK(is_native(OK(H5VLregister_connector_by_name("native", H5P_DEFAULT))));
    CHECK(is_native(OK(H5VLregister_connector_by_value(H5_VOL_NATIVE, H5P_DEFAULT))));
    FAILS(H5VLregister_connector_by_name("other", H5P_DEFAULT));
    FAILS(H5VLunregister_connector(H5VL_NATIVE));

    void *info = &info;
    OK(H5VLconnector_str_to_info(NULL, H5VL_NATIVE, &info));
    CHECK(!info && H5VLfree_connector_info(H5VL_NATIVE, info) >= 0);
    OK(H5Pset_vol(access, H5VL_NATIVE, NULL)), OK(H5Pget_vol_id(access, &chosen));
    hid_t file = OK(H5Fcreate("library.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    uint64_t flags;
    OK(H5VLquery_optional(file, H5VL_SUBCLS_FILE, H5VL_NATIVE_FILE_GET_SIZE, &flags));
    CHECK(is_native(chosen) && is_native(OK(H5VLget_connector_id(file))) && flags & H5VL_OPT_QUERY_SUPPORTED);
    OK(H5Fclose(file));
}

static void errors(void) {
    hid_t class = OK(H5Eregister_class("Test", "library", "1")), message = OK(H5Ecreate_msg(class, H5E_MINOR, "our own"));
    hid_t stack = OK(H5Ecreate_stack());
    H5E_type_t type;
    char text[16];
    CHECK(H5Eget_msg(message, &type, text, sizeof text) == 7 && type == H5E_MINOR && !strcmp(text, "our own"));
    OK(H5Epause_stack(stack));
    OK(H5Epush2(stack, "file.c", "function", 1, class, H5E_ARGS, message, "while paused"));
    OK(H5Eresume_stack(stack));
    CHECK(H5Eget_num(stack) == 0);
    FAILS(H5Eresume_stack(stack));
    OK(H5Eclose_stack(stack)), OK(H5Eclose_msg(message));
    FAILS(H5Eget_num(stack));
    FAILS(H5Eget_msg(message, &type, text, sizeof text));
}

static void properties(void) {
    hid_t class = OK(H5Pcreate_class(H5P_ROOT, "Ours", NULL, NULL, NULL, NULL, NULL, NULL));
    OK(H5Pregister2(class, "number", sizeof(int), &(int){1}, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    hid_t first = OK(H5Pcreate(class)), second = OK(H5Pcreate(class));
    char *name = H5Pget_class_name(class);
    size_t size;
    int number;
    OK(H5Pinsert2(first, "added", sizeof(int), &(int){2}, NULL, NULL, NULL, NULL, NULL, NULL));
    OK(H5Pcopy_prop(second, first, "added"));
    OK(H5Pget(second, "added", &number)), OK(H5Pget_size(class, "number", &size));
    CHECK(!strcmp(name, "Ours") && number == 2 && size == sizeof(int));
    H5free_memory(name);
    OK(H5Pclose(first)), OK(H5Pclose(second)), OK(H5Punregister(class, "number"));
    CHECK(H5Pexist(class, "number") == 0);
}

static herr_t mark_freed(void *is_freed, void **request) { return *(bool *)is_freed = true, 0; }

static void ids(void) {
    bool is_freed = false;
    H5I_type_t kind = OK(H5Iregister_type2(0, mark_freed));
    hid_t id = OK(H5Iregister(kind, &is_freed));
    OK(H5Idestroy_type(kind));
    CHECK(is_freed && H5Iis_valid(id) == 0);
}

static void floats(void) {
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    OK(H5Tset_inpad(type, H5T_PAD_ONE)), OK(H5Tset_norm(type, H5T_NORM_MSBSET));
    CHECK(H5Tget_inpad(type) == H5T_PAD_ONE && H5Tget_norm(type) == H5T_NORM_MSBSET && !H5Tequal(type, H5T_IEEE_F32LE));
}

/* PyTables takes the descriptor for a number as wide as a pointer. */
static void descriptors(void) {
    hid_t file = OK(H5Fcreate("descriptor.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    void *handle;
    uintptr_t wide;
    OK(rename("descriptor.h5", "renamed.h5"));
    OK(H5Fget_vfd_handle(file, H5P_DEFAULT, &handle));
    memcpy(&wide, handle, sizeof wide);
    CHECK(wide == (uintptr_t)*(int *)handle && fsync((int)wide) == 0);
    OK(H5Fclose(file));
}

/* h5py closes the objects that are local to a file's id, which must not take along those from another link. */
static void linked_files(void) {
    hid_t far = OK(H5Fcreate("far.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t near = OK(H5Fcreate("near.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Fclose(far)), OK(H5Lcreate_external("far.h5", "/", near, "link", H5P_DEFAULT, H5P_DEFAULT));
    hid_t first = OK(H5Gopen2(near, "link", H5P_DEFAULT)), second = OK(H5Gopen2(near, "link", H5P_DEFAULT)), listed[2];
    far = OK(H5Iget_file_id(first));
    CHECK(H5Fget_obj_ids(far, H5F_OBJ_GROUP | H5F_OBJ_LOCAL, 2, listed) == 1 && listed[0] == first);
    CHECK(H5Fget_obj_count(far, H5F_OBJ_GROUP) == 2);
    OK(H5Gclose(first)), OK(H5Gclose(second)), OK(H5Fclose(far)), OK(H5Fclose(near));
}

int main(void) {
    OK(H5check_version(H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE));
    connectors(), errors(), properties(), ids(), floats(), descriptors(), linked_files();
    size_t sizes[4] = {-1, -1, -1, -1};
    OK(H5set_free_list_limits(0, 0, 0, 0, 0, 0)), OK(H5garbage_collect());
    OK(H5get_free_list_sizes(&sizes[0], &sizes[1], &sizes[2], &sizes[3]));
    for (int at = 0; at < 4; at++) CHECK(sizes[at] < 1 << 20);
}
