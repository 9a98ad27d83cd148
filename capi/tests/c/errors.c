/* Error stacks, ids of the program's own kinds, event sets and memory. */
#include "check.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/file.h>
#include <unistd.h>

static int reports, freed;

static herr_t count_report(hid_t stack, void *count) { return stack == H5E_DEFAULT ? ++*(int *)count, 0 : -1; }

static herr_t keep_first(unsigned number, const H5E_error2_t *frame, void *kept) {
    if (number == 0) *(H5E_error2_t *)kept = *frame;
    return 0;
}

static void stacks(void) {
    H5E_auto2_t usual;
    void *context;
    OK(H5Eget_auto2(H5E_DEFAULT, &usual, &context));
    OK(H5Eset_auto2(H5E_DEFAULT, count_report, &reports));
    CHECK(H5Pclose(H5T_NATIVE_INT) < 0 && reports == 1 && H5Eget_num(H5E_DEFAULT) > 0);
    H5E_error2_t frame;
    OK(H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_first, &frame));
    CHECK(frame.cls_id == H5E_ERR_CLS && frame.maj_num == H5E_ARGS && !strcmp(frame.func_name, "H5Pclose"));
    OK(H5Eset_auto2(H5E_DEFAULT, usual, context));
    hid_t taken = OK(H5Eget_current_stack());
    CHECK(H5Eget_num(H5E_DEFAULT) == 0 && H5Eget_num(taken) > 0);

    hid_t class = OK(H5Eregister_class("Solver", "solver", "3.1")), own = OK(H5Ecreate_stack());
    hid_t major = OK(H5Ecreate_msg(class, H5E_MAJOR, "mesh")), minor = OK(H5Ecreate_msg(class, H5E_MINOR, "folded"));
    OK(H5Epush2(own, "mesh.c", "refine", 12, class, major, minor, "%d %s %.1f %g %g %g %g %g %g %g %g %ld", 7, "cells", 0.5,
                1., 2., 3., 4., 5., 6., 7., 8., 9L));
    OK(H5Ewalk2(own, H5E_WALK_UPWARD, keep_first, &frame));
    CHECK(frame.line == 12 && frame.min_num == minor && !strcmp(frame.desc, "7 cells 0.5 1 2 3 4 5 6 7 8 9"));
    char text[400] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    OK(H5Eprint2(own, stream));
    fclose(stream);
    CHECK(strstr(text, "Solver-DIAG: Error detected in solver (3.1)") && strstr(text, "mesh.c line 12 in refine(): 7"));
    CHECK(H5Eget_class_name(class, text, 4) == 6 && !strcmp(text, "Sol"));
    OK(H5Eappend_stack(own, taken, true));
    CHECK(H5Eget_num(own) > 1 && !H5Iis_valid(taken));
    OK(H5Epop(own, (size_t)H5Eget_num(own) - 1));
    OK(H5Eset_current_stack(own));
    CHECK(H5Eget_num(H5E_DEFAULT) == 1);
    OK(H5Eclear2(H5E_DEFAULT));
    OK(H5Eunregister_class(class));
    CHECK(!H5Iis_valid(major));
}

static herr_t jump_out(hid_t stack, void *place) { longjmp(*(jmp_buf *)place, 1); }

/* R's hdf5r turns each failure into an error of its own this way. */
static void reporters_that_jump(void) {
    H5E_auto2_t usual;
    void *context;
    jmp_buf place;
    OK(H5Eget_auto2(H5E_DEFAULT, &usual, &context)), OK(H5Eset_auto2(H5E_DEFAULT, jump_out, &place));
    for (volatile int round = 0; round < 3; round++) {
        if (!setjmp(place)) {
            H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
            CHECK(!"the reporter was called");
        }
        CHECK(H5Eget_num(H5E_DEFAULT) > 0);
    }
    if (setjmp(place)) CHECK(!"the lack of a sign goes unreported");
    CHECK(H5Tget_sign(H5T_STD_B8LE) == H5T_SGN_ERROR);
    OK(H5Eset_auto2(H5E_DEFAULT, usual, context));
}

/* Whether the last failure has these words in its outermost and its innermost frame, of which h5py makes its message. */
static bool says(const char *outer, const char *inner) {
    H5E_error2_t top, cause;
    OK(H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_first, &top)), OK(H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause));
    return strstr(top.desc, outer) == top.desc && strstr(cause.desc, inner);
}

static void phrases(void) {
    OK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    hid_t file = OK(H5Fcreate("phrases.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Gclose(H5Gcreate2(file, "taken", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
    CHECK(H5Gcreate2(file, "taken", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) < 0);
    CHECK(says("unable to synchronously create group", "name already exists"));
    CHECK(H5Oopen(file, "absent", H5P_DEFAULT) < 0 && says("unable to synchronously open object", "doesn't exist"));
    OK(H5Fclose(file));
    H5E_error2_t top;
    CHECK(H5Gcreate2(file, "new", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) < 0 && says("unable to synchronously create group", ""));
    CHECK(H5Dget_space(file) < 0 && says("unable to synchronously get dataspace", ""));
    CHECK(H5Oopen(file, "taken", H5P_DEFAULT) < 0 && H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_first, &top) == 0);
    CHECK(top.min_num == H5E_CANTOPENOBJ);
    file = OK(H5Fopen("phrases.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    CHECK(H5Gcreate2(file, "new", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) < 0 && says("unable to", "no write intent on file"));
    int other = OK(open("phrases.h5", O_RDONLY));
    OK(H5Fclose(file)), OK(flock(other, LOCK_EX));
    CHECK(H5Fopen("phrases.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0 && says("unable to", "unable to lock file") && says("", "errno = 11"));
    OK(close(other)), OK(truncate("phrases.h5", 150));
    CHECK(H5Fopen("phrases.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0 && says("unable to synchronously open file", "truncated file"));
    CHECK(H5Fis_accessible("phrases.h5", H5P_DEFAULT) > 0);
    OK(truncate("phrases.h5", 4)), OK(truncate("phrases.h5", 4000));
    CHECK(H5Fopen("phrases.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0 && says("unable to", "file signature not found"));
    CHECK(H5Fis_accessible("phrases.h5", H5P_DEFAULT) == 0);
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    OK(H5Pset_userblock(creation, 2048)), OK(H5Fclose(H5Fcreate("phrases.h5", H5F_ACC_TRUNC, creation, H5P_DEFAULT)));
    CHECK(H5Fis_accessible("phrases.h5", H5P_DEFAULT) > 0 && H5Pclose(creation) == 0);
}

static herr_t count_free(void *pointer, void **request) { return freed += *(int *)pointer, 0; }
static int is_same(void *pointer, hid_t id, void *wanted) { return pointer == wanted; }

static void own_ids(void) {
    int one = 1, ten = 10, hundred = 100;
    H5I_type_t kind = OK(H5Iregister_type2(0, count_free));
    hid_t first = OK(H5Iregister(kind, &one)), second = OK(H5Iregister(kind, &ten)), third = OK(H5Iregister(kind, &hundred));
    hsize_t count;
    OK(H5Inmembers(kind, &count));
    CHECK(count == 3 && H5Iget_type(second) == kind && H5Iobject_verify(second, kind) == &ten);
    CHECK(H5Isearch(kind, is_same, &one) == &one && H5Iinc_ref(first) == 2 && H5Idec_ref(first) == 1);
    CHECK(H5Idec_ref(first) == 0 && freed == 1 && H5Iremove_verify(second, kind) == &ten && freed == 1);
    FAILS(H5Idec_ref(first));
    CHECK(H5Idec_type_ref(kind) == 0 && freed == 101 && !H5Iis_valid(third) && !H5Itype_exists(kind));
    FAILS(H5Iregister(H5I_FILE, &one));
}

int main(void) {
    stacks();
    reporters_that_jump();
    own_ids();
    hid_t set = OK(H5EScreate());
    hid_t file = OK(H5Fcreate_async("later.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT, set));
    OK(H5Fclose_async(file, set));
    size_t waiting = 1;
    bool has_failed = true;
    OK(H5ESwait(set, H5ES_WAIT_FOREVER, &waiting, &has_failed));
    CHECK(waiting == 0 && !has_failed && H5Fis_accessible("later.h5", H5P_DEFAULT) > 0);
    OK(H5ESclose(set));
    char *memory = H5resize_memory(H5allocate_memory(4, true), 100);
    CHECK(memory[3] == 0 && H5allocate_memory(0, false) == NULL);
    OK(H5free_memory(memory));
    phrases();
}
