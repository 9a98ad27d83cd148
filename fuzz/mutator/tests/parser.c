/* Prints the shape of each dataset in the root group of a small file in the format of HDF5 1.8, without any library.
 * It has one planted bug. Unless TRUSTING is defined it verifies checksums, as libhdf5 does. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t *file;
static size_t file_len;

static int has(uint64_t at, uint64_t len) { return at <= file_len && len <= file_len - at; }

static uint64_t number(uint64_t at, unsigned width) {
    uint64_t value = 0;
    if (has(at, width))
        while (width--) value = value << 8 | file[at + width];
    return value;
}

static uint32_t rotated(uint32_t word, int bits) { return word << bits | word >> (32 - bits); }

/* Whether Jenkins's lookup3 of some bytes follows them. */
static int is_sealed(uint64_t at, uint64_t len) {
    static const int mixing[] = {4, 6, 8, 16, 19, 4}, ending[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t start = 0xdeadbeef + len, state[] = {start, start, start};
    if (!has(at, len) || !has(at + len, 4)) return 0;
#ifdef TRUSTING
    return 1;
#endif
    for (uint64_t done = 0; done < len; done++) {
        for (int round = 0; done > 0 && done % 12 == 0 && round < 6; round++) {
            uint32_t *own = &state[round % 3], *before = &state[(round + 2) % 3];
            *own = (*own - *before) ^ rotated(*before, mixing[round]);
            *before += state[(round + 1) % 3];
        }
        state[done % 12 / 4] += (uint32_t)file[at + done] << done % 4 * 8;
    }
    for (int round = 0; round < 7; round++) {
        uint32_t *own = &state[(round + 2) % 3], before = state[(round + 1) % 3];
        *own = (*own ^ before) - rotated(before, ending[round]);
    }
    return state[2] == number(at + len, 4);
}

struct object {
    unsigned rank, is_chunked;
    uint64_t dims[32], chunk[32];
};

static void read_object(uint64_t at, int depth);

static void read_message(struct object *object, unsigned type, uint64_t at, int depth) {
    unsigned version = number(at, 1), second = number(at + 1, 1);
    if (type == 1 && version == 2 && second <= 32) {
        object->rank = second;
        for (unsigned axis = 0; axis < second; axis++) object->dims[axis] = number(at + 4 + 8 * axis, 8);
    } else if (type == 8 && version == 3 && second == 2 && number(at + 2, 1) == object->rank + 1) {
        object->is_chunked = 1;
        for (unsigned axis = 0; axis < object->rank; axis++) object->chunk[axis] = number(at + 11 + 4 * axis, 4);
    } else if (type == 6 && version == 1 && !(second & 8) && depth == 0) {
        uint64_t name = at + 2 + (second & 4 ? 8 : 0) + (second & 16 ? 1 : 0);
        unsigned width = 1 << (second & 3);
        read_object(name + width + number(name, width), 1);
    }
}

/* `link` is where the object's address is. */
static void read_object(uint64_t link, int depth) {
    struct object object = {0};
    uint64_t at = number(link, 8);
    if (!has(at, 6) || memcmp(file + at, "OHDR\2", 5)) return;
    unsigned flags = file[at + 5], width = 1 << (flags & 3), frame = flags & 4 ? 6 : 4;
    uint64_t next = at + 6 + (flags & 32 ? 16 : 0) + (flags & 16 ? 4 : 0) + width, len = number(next - width, width);
    if (!has(next, len) || !is_sealed(at, next + len - at)) return;
    for (uint64_t end = next + len; next + frame <= end; next += frame + number(next + 1, 2))
        read_message(&object, file[next], next + frame, depth);
    for (unsigned axis = 0; axis < object.rank; axis++) {
        printf("%llu", (unsigned long long)object.dims[axis]);
        /* The planted bug: a chunk's side may be zero. */
        if (object.is_chunked) printf(" (%llu whole chunks)", (unsigned long long)(object.dims[axis] / object.chunk[axis]));
        putchar(axis + 1 < object.rank ? 'x' : '\n');
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len) {
    file = data, file_len = len;
    if (has(0, 48) && !memcmp(file, "\x89HDF\r\n\x1a\n\2\x08\x08", 11) && is_sealed(0, 44)) read_object(36, 0);
    return 0;
}

#ifndef LIBFUZZER
int main(int count, char **arguments) {
    static uint8_t data[1 << 20];
    FILE *input = count == 2 ? fopen(arguments[1], "rb") : NULL;
    return input ? LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, input)) : 2;
}
#endif
