/* A plugin with which libhdf5 reads the filter numbered FILTER, for those that hdf5plugin lacks. */
#include <H5PLextern.h>
#include <liblzf/lzf.h>
#include <lzo/lzo1x.h>
#include <stdlib.h>

enum { LZO = 305, LZF = 32000 };

/* Returns 0 if `room` is too small. */
static size_t expand(const void *stored, size_t len, void *out, size_t room) {
    if (FILTER == LZF) return lzf_decompress(stored, len, out, room);
    lzo_uint made = room;
    return lzo1x_decompress_safe(stored, len, out, &made, NULL) == LZO_E_OK ? made : 0;
}

static size_t decode(unsigned flags, size_t count, const unsigned values[], size_t len, size_t *room, void **bytes) {
    (void)count, (void)values;
    if (!(flags & H5Z_FLAG_REVERSE)) return 0;
    /* The quantizers store ordinary numbers. */
    if (FILTER != LZF && FILTER != LZO) return len;
    for (size_t size = 4 * len; size < 1u << 30; size *= 2) {
        void *out = malloc(size);
        size_t made = expand(*bytes, len, out, size);
        if (made) {
            free(*bytes);
            *bytes = out, *room = size;
            return made;
        }
        free(out);
    }
    return 0;
}

static const H5Z_class2_t CLASS = {H5Z_CLASS_T_VERS, FILTER, 0, 1, "decoder", NULL, NULL, decode};

H5PL_type_t H5PLget_plugin_type(void) { return H5PL_TYPE_FILTER; }
const void *H5PLget_plugin_info(void) { return &CLASS; }
