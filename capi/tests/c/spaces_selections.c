/* Selections: their forms, operations, offsets, encodings and iterators. */
#include "check.h"

#define H(...) ((hsize_t[]){__VA_ARGS__})
#define SAME(found, ...) CHECK(memcmp(found, H(__VA_ARGS__), sizeof H(__VA_ARGS__)) == 0)

static hid_t box(hsize_t row, hsize_t column, hsize_t rows, hsize_t columns) {
    hid_t space = OK(H5Screate_simple(2, H(10, 10), H(10, H5S_UNLIMITED)));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, H(row, column), NULL, H(1, 1), H(rows, columns)));
    return space;
}

static void forms(void) {
    hsize_t a[32], b[2], c[2], d[2];
    hid_t space = OK(H5Screate(H5S_SIMPLE));
    CHECK(H5Sget_simple_extent_type(space) == H5S_SIMPLE && H5Sget_simple_extent_ndims(space) == 0);
    OK(H5Sextent_copy(space, box(0, 0, 1, 1)));
    CHECK(H5Sget_select_npoints(space) == 100 && H5Sextent_equal(space, box(1, 1, 1, 1)) == 1);
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, H(1, 2), H(1, 3), H(2, 2), NULL));
    OK(H5Sget_regular_hyperslab(space, a, b, c, d));
    SAME(b, 1, 3);
    SAME(c, 2, 2);
    CHECK(H5Sget_select_hyper_nblocks(space) == 4);
    OK(H5Sget_select_hyper_blocklist(space, 1, 2, a));
    SAME(a, 1, 5, 1, 5, 2, 2, 2, 2);
    FAILS(H5Sselect_hyperslab(space, H5S_SELECT_SET, H(0, 0), H(1, 1), H(2, 2), H(2, 2)));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, H(0, 1), H(1, 3), H(1, H5S_UNLIMITED), H(2, 2)));
    CHECK(H5Sget_select_npoints(space) == (hssize_t)H5S_UNLIMITED);
    FAILS(H5Sget_select_hyper_nblocks(space));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_AND, H(1, 0), NULL, H(1, 1), H(5, 8)));
    CHECK(H5Sget_select_npoints(space) == 5);
    OK(H5Sselect_elements(space, H5S_SELECT_APPEND, 1, H(3, 4)));
    OK(H5Sselect_elements(space, H5S_SELECT_PREPEND, 1, H(9, 0)));
    OK(H5Sselect_elements(space, H5S_SELECT_APPEND, 1, H(1, 1)));
    CHECK(H5Sget_select_type(space) == H5S_SEL_POINTS && H5Sget_select_elem_npoints(space) == 3);
    OK(H5Sget_select_elem_pointlist(space, 0, 3, a));
    SAME(a, 9, 0, 3, 4, 1, 1);
    OK(H5Sselect_elements(space, H5S_SELECT_PREPEND, 2, H(5, 6, 7, 8)));
    OK(H5Sselect_elements(space, H5S_SELECT_PREPEND, 1, H(2, 3)));
    OK(H5Sget_select_elem_pointlist(space, 0, 4, a));
    SAME(a, 2, 3, 5, 6, 7, 8, 9, 0);
    FAILS(H5Sselect_hyperslab(space, H5S_SELECT_OR, H(0, 0), NULL, H(1, 1), NULL));
    OK(H5Sset_extent_none(space));
    CHECK(H5Sget_simple_extent_type(space) == H5S_NULL && H5Sget_simple_extent_npoints(space) == 0);
}

static void operations(void) {
    const hssize_t counts[] = {[H5S_SELECT_OR] = 37, [H5S_SELECT_AND] = 4, [H5S_SELECT_XOR] = 33, [H5S_SELECT_NOTB] = 12,
                               [H5S_SELECT_NOTA] = 21};
    for (int operation = H5S_SELECT_OR; operation <= H5S_SELECT_NOTA; operation++) {
        hid_t first = box(0, 0, 4, 4), second = box(2, 2, 5, 5);
        CHECK(H5Sget_select_npoints(H5Scombine_select(first, operation, second)) == counts[operation]);
        CHECK(H5Sget_select_npoints(H5Scombine_hyperslab(first, operation, H(2, 2), NULL, H(5, 5), NULL)) == counts[operation]);
        OK(H5Smodify_select(first, operation, second));
        CHECK(H5Sget_select_npoints(first) == counts[operation]);
    }
    hsize_t a[12], b[2];
    hid_t both = OK(H5Scombine_select(box(0, 0, 4, 4), H5S_SELECT_OR, box(2, 2, 5, 5)));
    CHECK(H5Sis_regular_hyperslab(both) == 0 && H5Sget_select_hyper_nblocks(both) == 3);
    OK(H5Sget_select_hyper_blocklist(both, 0, 3, a));
    SAME(a, 0, 0, 1, 3, 2, 0, 3, 6, 4, 2, 6, 6);
    CHECK(H5Sselect_intersect_block(both, H(0, 4), H(1, 9)) == 0 && H5Sselect_intersect_block(both, H(0, 4), H(2, 9)) == 1);

    hid_t moved = OK(H5Scopy(both));
    OK(H5Soffset_simple(moved, (hssize_t[]){3, 1}));
    OK(H5Sget_select_bounds(moved, a, b));
    SAME(a, 3, 1);
    SAME(b, 9, 7);
    CHECK(H5Sselect_valid(moved) == 1);
    OK(H5Soffset_simple(moved, (hssize_t[]){-1, 0}));
    CHECK(H5Sselect_valid(moved) == 0);
    OK(H5Sselect_copy(moved, both));
    OK(H5Sselect_adjust(moved, (hssize_t[]){-1, -2}));
    OK(H5Sget_select_bounds(moved, a, b));
    SAME(a, 1, 2);
    CHECK(H5Sselect_shape_same(moved, both) == 1 && H5Sselect_shape_same(box(0, 0, 2, 3), box(0, 0, 3, 2)) == 0);
    CHECK(H5Sselect_shape_same(box(4, 2, 1, 5), H5Screate_simple(1, H(5), NULL)) == 1);

    hid_t partners = OK(H5Sselect_project_intersection(box(0, 0, 2, 3), H5Screate_simple(1, H(6), NULL), box(0, 1, 5, 5)));
    OK(H5Sget_select_hyper_blocklist(partners, 0, 2, a));
    SAME(a, 1, 2, 4, 5);

    for (H5F_libver_t low = H5F_LIBVER_EARLIEST; low <= H5F_LIBVER_V112; low++) {
        hid_t access = OK(H5Pcreate(H5P_FILE_ACCESS));
        size_t size = 0;
        OK(H5Pset_libver_bounds(access, low, H5F_LIBVER_LATEST));
        OK(H5Sencode2(both, NULL, &size, access));
        void *bytes = malloc(size);
        OK(H5Sencode2(both, bytes, &size, access));
        CHECK(H5Sselect_shape_same(H5Sdecode(bytes), both) == 1);
        free(bytes);
    }
}

/* Each box lies beyond the others, touches the last or overlaps it. */
static void growing_unions(void) {
    hid_t space = OK(H5Screate_simple(2, H(100, 10), NULL)), earlier = space;
    const hsize_t rows[] = {0, 5, 8, 10, 11, 20, 30}, counts[] = {4, 8, 12, 16, 19, 23, 27}, blocks[] = {1, 2, 3, 3, 5, 6, 7};
    const hsize_t columns[] = {2, 0, 4, 4, 5, 8, 1};
    hsize_t first[4], last[2];
    for (int at = 0; at < 7; at++) {
        OK(H5Sselect_hyperslab(space, at ? H5S_SELECT_OR : H5S_SELECT_SET, H(rows[at], columns[at]), NULL, H(1, 1), H(2, 2)));
        CHECK(H5Sget_select_npoints(space) == counts[at] && H5Sget_select_hyper_nblocks(space) == blocks[at]);
        CHECK(at == 0 || H5Sget_select_npoints(earlier) == counts[at - 1]);
        earlier = OK(H5Scopy(space));
    }
    OK(H5Sget_select_bounds(space, first, last));
    SAME(first, 0, 0);
    SAME(last, 31, 9);
    OK(H5Sget_select_hyper_blocklist(space, 6, 1, first));
    SAME(first, 30, 1, 31, 2);
}

static void iterators(void) {
    hsize_t offsets[4];
    size_t lengths[4], runs, elements;
    hid_t iterator = OK(H5Ssel_iter_create(box(1, 2, 3, 4), 8, 0));
    OK(H5Ssel_iter_get_seq_list(iterator, 4, 6, &runs, &elements, offsets, lengths));
    CHECK(runs == 2 && elements == 6 && lengths[0] == 32 && lengths[1] == 16);
    SAME(offsets, 96, 176);
    OK(H5Ssel_iter_get_seq_list(iterator, 1, 100, &runs, &elements, offsets, lengths));
    CHECK(runs == 1 && elements == 2 && offsets[0] == 192);
    OK(H5Ssel_iter_reset(iterator, box(2, 0, 2, 10)));
    OK(H5Ssel_iter_get_seq_list(iterator, 4, 100, &runs, &elements, offsets, lengths));
    CHECK(runs == 1 && offsets[0] == 160 && lengths[0] == 160);
    OK(H5Ssel_iter_close(iterator));
}

int main(void) {
    forms();
    operations();
    growing_unions();
    iterators();
}
