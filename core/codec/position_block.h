/* codec/position_block.h: the inside of a position set, shared by positions.c and roaring.c. */
#ifndef ICE_CODEC_POSITION_BLOCK_H
#define ICE_CODEC_POSITION_BLOCK_H

#include "codec/positions.h"

enum {
    ICE_BLOCK_BITS = 16,
    ICE_BLOCK_POSITIONS = 1 << ICE_BLOCK_BITS,
    ICE_BLOCK_WORDS = ICE_BLOCK_POSITIONS / 64,
    ICE_BLOCK_MAX_LISTED = 4096 /* a longer list would be larger than the bitmap */
};

/* The members that share their high bits, as a sorted list or, once `words` is set, a bitmap. May be empty. */
typedef struct ice_position_block {
    int64_t key; /* position >> ICE_BLOCK_BITS */
    uint16_t *list;
    uint64_t *words;
    size_t count, capacity;
} ice_position_block;

/* The least member that is at least `from`, or ICE_BLOCK_POSITIONS. */
uint32_t ice_position_block_next(const ice_position_block *block, uint32_t from);

/* Adds the members of a bitmap of ICE_BLOCK_WORDS words. */
ICE_CHECKED ice_rc ice_positions_add_bitmap(ice_ctx *ctx, ice_positions *set, int64_t key, const uint64_t *words);

#endif
