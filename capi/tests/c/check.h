/* What the C tests share. Each exits with 0 on libhdf5 and on h5glass. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                                            \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

/* Gives the result of a call that must succeed. */
#define OK(call)                                                                                                       \
    ({                                                                                                                 \
        __auto_type result_ = (call);                                                                                  \
        if (result_ < 0) {                                                                                             \
            fprintf(stderr, "%s:%d: %s failed\n", __FILE__, __LINE__, #call);                                          \
            exit(1);                                                                                                   \
        }                                                                                                              \
        result_;                                                                                                       \
    })

#define FAILS(call)                                                                                                    \
    do {                                                                                                               \
        int has_failed_;                                                                                               \
        H5E_BEGIN_TRY { has_failed_ = (call) < 0; } H5E_END_TRY                                                        \
        if (!has_failed_) {                                                                                            \
            fprintf(stderr, "%s:%d: %s did not fail\n", __FILE__, __LINE__, #call);                                    \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)
