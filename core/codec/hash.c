/* codec/hash.c: the hashes and checksums that file formats prescribe. */
#include "codec/hash.h"

#include <libdeflate.h>
#include <xxhash.h>

uint32_t ice_crc32(ice_slice bytes)
{
    return libdeflate_crc32(0, bytes.ptr, bytes.len);
}

uint64_t ice_xxh64(ice_slice bytes)
{
    return XXH64(bytes.ptr, bytes.len, 0);
}

static uint32_t rotate_left(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static uint32_t scramble(const uint8_t *bytes, size_t len)
{
    uint32_t word = 0;
    memcpy(&word, bytes, len);
    return rotate_left(word * 0xcc9e2d51U, 15) * 0x1b873593U;
}

uint32_t ice_murmur3(ice_slice bytes)
{
    uint32_t hash = 0;
    size_t at = 0;
    for (; bytes.len - at >= sizeof hash; at += sizeof hash)
        hash = rotate_left(hash ^ scramble(bytes.ptr + at, sizeof hash), 13) * 5 + 0xe6546b64U;
    if (at < bytes.len)
        hash ^= scramble(bytes.ptr + at, bytes.len - at);

    hash ^= (uint32_t)bytes.len;
    hash = (hash ^ hash >> 16) * 0x85ebca6bU;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
    return hash ^ hash >> 16;
}
