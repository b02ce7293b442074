/* orc/decode.h: turns the library's batches into vectors of the table's types. */
#ifndef ICE_FORMAT_ORC_DECODE_H
#define ICE_FORMAT_ORC_DECODE_H

#include "format/orc/plan.h"

/* A copy of one stripe's dictionary, which vectors share. */
typedef struct {
    ice_blob *entries; /* slices, then their bytes; NULL until first needed */
    uint64_t id;
} ice_orc_dictionary;

typedef struct {
    const ice_read_spec *spec;
    const ice_orc_column *columns;    /* by ORC id */
    ice_orc_dictionary *dictionaries; /* likewise */
    ice_arena *arena;
} ice_orc_batch;

ICE_CHECKED ice_rc ice_orc_decode(ice_ctx *ctx, const ice_orc_batch *batch, const ice_orc_node *node,
                                  ice_selection rows, ice_vector *out);

static inline ice_i128 ice_orc_i128(ice_orc_int128 halves)
{
    return (ice_i128)((ice_u128)halves.high << 64 | halves.low);
}

#endif
