/* codec/bitpack.h: unpacks numbers of a fixed bit width, stored from the lowest bit of each byte up.
 *
 * So that they can work in whole words, these may read up to ICE_UNPACK_PADDING bytes past the last packed bit, and
 * write up to ICE_UNPACK_SLACK elements past the last one asked for. */
#ifndef ICE_CODEC_BITPACK_H
#define ICE_CODEC_BITPACK_H

#include "base/slice.h"

enum { ICE_UNPACK_PADDING = 32, ICE_UNPACK_SLACK = 8 };

/* The number at `index`, for widths up to 32. */
static inline uint32_t ice_unpack_one(const uint8_t *packed, unsigned width, size_t index)
{
    uint64_t bit = (uint64_t)index * width, word;
    memcpy(&word, packed + bit / 8, sizeof word);
    return (uint32_t)((word >> bit % 8) & ((UINT64_C(1) << width) - 1));
}

/* `count` numbers from index `first`, for widths up to 32. The second never uses the processor's vector unit. */
void ice_unpack32(const uint8_t *packed, unsigned width, size_t first, size_t count, uint32_t *out);
void ice_unpack32_portable(const uint8_t *packed, unsigned width, size_t first, size_t count, uint32_t *out);

/* The first `count` numbers, for widths up to 8 and up to 64. */
void ice_unpack8(const uint8_t *packed, unsigned width, size_t count, uint8_t *out);
void ice_unpack64(const uint8_t *packed, unsigned width, size_t count, uint64_t *out);

#endif
