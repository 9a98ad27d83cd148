/* h5glass's HDF5 mutator. Link with -lh5glass_mutator. AFL++ and libFuzzer need no header: see docs/fuzzing.md.
 *
 * A result depends on the bytes and the seed alone. Any thread may call. A function that fails returns -1. */
#ifndef H5GLASS_MUTATOR_H
#define H5GLASS_MUTATOR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Damages the structures in the `len` bytes of `file`, and repairs its checksums. Returns the number of changes. */
ptrdiff_t h5glass_mutate(uint8_t *file, size_t len, uint64_t seed);

/* Changes a shape, a type, values or an attribute, so that the file stays valid. `file` has `len` bytes, and space for
 * `room`. Returns the new length. If that is over `room`, nothing is written. */
ptrdiff_t h5glass_mutate_valid(uint8_t *file, size_t len, size_t room, uint64_t seed);

/* Writes a small valid file of random structure, and returns its length. If that is over `room`, nothing is written. */
ptrdiff_t h5glass_generate(uint8_t *file, size_t room, uint64_t seed);

/* Makes every checksum right, and returns how many were wrong. */
ptrdiff_t h5glass_fix_checksums(uint8_t *file, size_t len);

/* Why this thread's last call failed. The text lasts until its next failure. */
const char *h5glass_mutator_error(void);

#ifdef __cplusplus
}
#endif

#endif
