/* codec/positions.h: a compressed set of row positions in one file. Any number of readers, or one writer. */
#ifndef ICE_CODEC_POSITIONS_H
#define ICE_CODEC_POSITIONS_H

#include "base/buf.h"

/* Starts as { 0 }. */
typedef struct {
    struct ice_position_block *blocks; /* sorted; each covers 65,536 positions */
    size_t block_count, block_capacity;
    int64_t count;
} ice_positions;

/* Positions are not negative. Any order works; ascending is quickest. */
ICE_CHECKED ice_rc ice_positions_add(ice_ctx *ctx, ice_positions *set, int64_t position);
ICE_CHECKED ice_rc ice_positions_merge(ice_ctx *ctx, ice_positions *set, const ice_positions *other);
bool ice_positions_contains(const ice_positions *set, int64_t position);

/* The least member that is at least `from`, or -1. */
int64_t ice_positions_next(const ice_positions *set, int64_t from);

/* Sets `marks[i]` to 1 for each member `first + i` with `i < count`, leaving the others alone. Returns how many. */
uint32_t ice_positions_mark(const ice_positions *set, int64_t first, uint32_t count, uint8_t *marks);

/* The portable 64-bit Roaring format, as deletion vectors hold it. Reading adds to `set`. */
ICE_CHECKED ice_rc ice_positions_read(ice_ctx *ctx, ice_slice bytes, ice_positions *set);
ICE_CHECKED ice_rc ice_positions_write(ice_ctx *ctx, const ice_positions *set, ice_buf *out);

size_t ice_positions_bytes(const ice_positions *set);
void ice_positions_free(ice_positions *set);

#endif
