/* format/puffin.h: deletion vectors, and the Puffin files that hold them. */
#ifndef ICE_FORMAT_PUFFIN_H
#define ICE_FORMAT_PUFFIN_H

#include "codec/positions.h"
#include "io/io.h"

/* Adds the positions of the vector that a manifest entry points at, checking its length, magic and checksum. */
ICE_CHECKED ice_rc ice_deletion_vector_read(ice_ctx *ctx, ice_file *file, ice_byte_range blob, ice_positions *out);

typedef struct {
    const char *data_file; /* as its manifest records it */
    const ice_positions *positions;
    ice_byte_range blob; /* set by ice_puffin_write */
} ice_deletion_vector;

/* Writes and finishes a whole Puffin file, or leaves none. */
ICE_CHECKED ice_rc ice_puffin_write(ice_ctx *ctx, ice_io *io, const char *path, ice_deletion_vector *vectors,
                                    size_t count, int64_t *file_size);

#endif
