/* orc/encode.h: fills the library's batches from vectors. */
#ifndef ICE_FORMAT_ORC_ENCODE_H
#define ICE_FORMAT_ORC_ENCODE_H

#include "column/vector.h"
#include "format/orc/library.h"

typedef struct {
    ice_orc_link *link;
    ice_orc_output *output;
    ice_arena *scratch;
    uint32_t next_id; /* columns are filled in the order of their ids, from 0 */
    int64_t bytes;    /* roughly what the values take, unencoded */
} ice_orc_filler;

/* Fills the next column, and all below it, with the given rows. `present` may be NULL, or is 0 where a struct above is
 * null. Strings stay where they are, so the batch has to be added while the vector lasts. */
ICE_CHECKED ice_rc ice_orc_encode(ice_ctx *ctx, ice_orc_filler *filler, const ice_vector *vector, const uint32_t *rows,
                                  uint32_t count, const char *present);

#endif
