/* The calls of releases 1.6 to 1.10, which are still in use. */
#include "check.h"

#define BY_NAME H5_INDEX_NAME, H5_ITER_INC

static herr_t add_name(hid_t group, const char *name, void *names) {
    strcat(strcat(names, name), " ");
    return 0;
}

static herr_t add_link(hid_t group, const char *name, const H5L_info1_t *info, void *names) {
    return add_name(group, info->type == H5L_TYPE_SOFT ? "->" : name, names);
}

static herr_t add_object(hid_t start, const char *name, const H5O_info1_t *info, void *names) {
    return info->type == H5O_TYPE_DATASET ? 0 : add_name(start, name, names);
}

static void groups(hid_t file) {
    char text[64] = "";
    OK(H5Glink2(file, "/g/d", H5L_TYPE_SOFT, file, "soft"));
    OK(H5Glink2(file, "g/d", H5L_TYPE_HARD, file, "first"));
    OK(H5Gmove2(file, "first", file, "hard"));
    int next = 1;
    OK(H5Giterate(file, "/", &next, add_name, text));
    OK(H5Literate1(file, BY_NAME, NULL, add_link, text));
    OK(H5Lvisit1(file, BY_NAME, add_link, text));
    OK(H5Ovisit1(file, BY_NAME, add_object, text));
    CHECK(!strcmp(text, "hard soft g hard -> g g/d hard -> . g ") && next == 3);

    OK(H5Gget_linkval(file, "soft", sizeof text, text));
    CHECK(!strcmp(text, "/g/d"));
    CHECK(H5Gget_objname_by_idx(file, 1, text, 3) == 4 && !strcmp(text, "ha"));
    CHECK(H5Gget_objtype_by_idx(file, 0) == H5G_GROUP && H5Gget_objtype_by_idx(file, 1) == H5G_DATASET);
    CHECK(H5Gget_objtype_by_idx(file, 2) == H5G_DATASET);
    FAILS(H5Gget_objtype_by_idx(file, 3));
    OK(H5Gclose(OK(H5Gopen1(file, "g"))));
    FAILS(H5Gopen1(file, "hard"));

    OK(H5Gset_comment(file, "g", "a group"));
    OK(H5Oset_comment_by_name(file, "soft", "a dataset", H5P_DEFAULT));
    CHECK(H5Oget_comment_by_name(file, "g", text, sizeof text, H5P_DEFAULT) == 7 && !strcmp(text, "a group"));
    CHECK(H5Gget_comment(file, "hard", sizeof text, text) == 9 && !strcmp(text, "a dataset"));
    CHECK(H5Lis_registered(H5L_TYPE_EXTERNAL) == 1 && H5Lis_registered(200) == 0);
}

static void addresses(hid_t file) {
    H5L_info1_t link;
    H5O_info1_t object;
    H5O_info2_t current;
    OK(H5Lget_info_by_idx1(file, ".", BY_NAME, 1, &link, H5P_DEFAULT));
    OK(H5Oget_info_by_idx1(file, ".", BY_NAME, 1, &object, H5P_DEFAULT));
    CHECK(link.u.address == object.addr && object.rc == 2 && object.num_attrs == 1);
    hid_t dataset = OK(H5Oopen_by_addr(file, object.addr));
    OK(H5Oget_info3(dataset, &current, H5O_INFO_BASIC));

    haddr_t address;
    H5O_token_t token;
    char *text;
    OK(H5VLnative_token_to_addr(file, current.token, &address));
    OK(H5VLnative_addr_to_token(file, address, &token));
    OK(H5Otoken_to_str(file, &token, &text));
    CHECK(address == object.addr && !memcmp(&token, &current.token, sizeof token) && strtoull(text, NULL, 10) == address);
    H5free_memory(text);

    H5O_native_info_t natives[3];
    OK(H5Oget_native_info(dataset, &natives[0], H5O_NATIVE_INFO_ALL));
    OK(H5Oget_native_info_by_name(file, "soft", &natives[1], H5O_NATIVE_INFO_ALL, H5P_DEFAULT));
    OK(H5Oget_native_info_by_idx(file, "g", BY_NAME, 0, &natives[2], H5O_NATIVE_INFO_ALL, H5P_DEFAULT));
    H5O_hdr_info_t *header = &natives[0].hdr;
    CHECK(header->nmesgs >= 5 && header->space.total == header->space.meta + header->space.mesg + header->space.free);
    for (int at = 0; at < 3; at++) CHECK(natives[at].hdr.space.total == object.hdr.space.total);

    hobj_ref_t reference;
    H5O_type_t type;
    OK(H5Rcreate(&reference, file, "g", H5R_OBJECT, -1));
    OK(H5Rget_obj_type2(file, H5R_OBJECT, &reference, &type));
    CHECK(type == H5O_TYPE_GROUP);
    OK(H5Oclose(dataset));
}

static void arrays(hid_t file) {
    hid_t dataset = OK(H5Dopen1(file, "soft")), attribute = OK(H5Aopen_name(dataset, "a")), type = OK(H5Aget_type(attribute));
    hsize_t dims[2];
    CHECK(H5Tget_array_ndims(type) == 2 && H5Tget_array_dims1(type, dims, NULL) == 2 && dims[0] == 2 && dims[1] == 3);
    OK(H5Aclose(attribute)), OK(H5Dclose(dataset));
}

static herr_t count_reports(void *count) { return ++*(int *)count; }

static herr_t find_frame(int number, H5E_error1_t *frame, void *found) {
    *(bool *)found |= frame->line == 7 && !strcmp(frame->desc, "our own") && frame->min_num == H5E_BADVALUE;
    return 0;
}

static void errors(void) {
    int count = 0;
    bool is_found = false;
    H5E_auto1_t reporter;
    void *argument;
    OK(H5Eset_auto1(count_reports, &count));
    OK(H5Eget_auto1(&reporter, &argument));
    CHECK(reporter == count_reports && argument == &count && H5Gclose(-1) < 0 && count == 1);
    OK(H5Epush1("file.c", "function", 7, H5E_ARGS, H5E_BADVALUE, "our own"));
    OK(H5Ewalk1(H5E_WALK_UPWARD, find_frame, &is_found));
    CHECK(is_found);
}

/* The layout of one dataset gets an address beyond the file, so that it cannot be opened. */
static void past_a_damaged_dataset(void) {
    hid_t access = OK(H5Pcreate(H5P_FILE_ACCESS));
    OK(H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
    hid_t file = OK(H5Fcreate("damaged.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    hid_t dataset = OK(H5Dcreate1(file, "bad", H5T_NATIVE_INT, H5Screate(H5S_SCALAR), H5P_DEFAULT));
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &(int){1}));
    haddr_t layout[] = {H5Dget_offset(dataset), sizeof(int)};
    OK(H5Dclose(dataset)), OK(H5Gclose(OK(H5Gcreate1(file, "good", 0)))), OK(H5Fclose(file));
    static char bytes[1 << 16], text[64];
    FILE *stream = fopen("damaged.h5", "r+");
    size_t len = fread(bytes, 1, sizeof bytes, stream), at = 0;
    while (at < len && memcmp(bytes + at, layout, sizeof layout)) at++;
    CHECK(at < len && fseek(stream, at + 4, SEEK_SET) == 0 && fputc(1, stream) == 1 && fclose(stream) == 0);

    H5O_info1_t info;
    file = OK(H5Fopen("damaged.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    FAILS(H5Dopen1(file, "bad"));
    OK(H5Oget_info_by_name2(file, "bad", &info, H5O_INFO_BASIC, H5P_DEFAULT));
    CHECK(info.type == H5O_TYPE_DATASET && H5Oexists_by_name(file, "bad", H5P_DEFAULT) == 1);
    OK(H5Lvisit1(file, BY_NAME, add_link, text));
    OK(H5Ovisit2(file, BY_NAME, add_object, text, H5O_INFO_BASIC));
    CHECK(!strcmp(text, "bad good . good "));
    OK(H5Fclose(file));
}

int main(void) {
    hid_t file = OK(H5Fcreate("old.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), space = H5Screate(H5S_SCALAR);
    hid_t group = OK(H5Gcreate1(file, "g", 0)), dataset = OK(H5Dcreate1(group, "d", H5T_NATIVE_INT, space, H5P_DEFAULT));
    hid_t array = OK(H5Tarray_create1(H5T_NATIVE_INT, 2, (hsize_t[]){2, 3}, NULL));
    OK(H5Aclose(OK(H5Acreate1(dataset, "a", array, space, H5P_DEFAULT))));
    OK(H5Dclose(dataset)), OK(H5Gclose(group));
    groups(file), addresses(file), arrays(file), errors(), past_a_damaged_dataset();
    OK(H5Fclose(file));
}
