/* codec/hash.h: the hashes and checksums that file formats prescribe. */
#ifndef ICE_CODEC_HASH_H
#define ICE_CODEC_HASH_H

#include "base/slice.h"

uint32_t ice_crc32(ice_slice bytes);
uint64_t ice_xxh64(ice_slice bytes);   /* seed 0: Parquet's Bloom filters */
uint32_t ice_murmur3(ice_slice bytes); /* x86, 32 bits, seed 0: the bucket transform */

#endif
