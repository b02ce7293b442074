/* parquet/bloom_block.h: where a hash falls in a split-block Bloom filter. */
#ifndef ICE_PARQUET_BLOOM_BLOCK_H
#define ICE_PARQUET_BLOOM_BLOCK_H

#include <stdbool.h>
#include <stdint.h>

enum { ICE_PQ_BLOOM_WORDS = 8 };

typedef struct {
    uint32_t words[ICE_PQ_BLOOM_WORDS];
} ice_pq_bloom_block;

/* `hash` is ice_xxh64 of the value's PLAIN encoding, without the length before a byte array. */
static inline uint32_t ice_pq_bloom_index(uint64_t hash, uint32_t block_count)
{
    return (uint32_t)(((hash >> 32) * block_count) >> 32);
}

static inline uint32_t ice_pq_bloom_bit(uint64_t hash, unsigned word)
{
    static const uint32_t salts[ICE_PQ_BLOOM_WORDS] = { 0x47b6137bU, 0x44974d91U, 0x8824ad5bU, 0xa2b7289dU,
                                                        0x705495c7U, 0x2df1424bU, 0x9efc4947U, 0x5c6bfb31U };
    return UINT32_C(1) << (((uint32_t)hash * salts[word]) >> 27);
}

static inline void ice_pq_bloom_insert(ice_pq_bloom_block *block, uint64_t hash)
{
    for (unsigned word = 0; word < ICE_PQ_BLOOM_WORDS; word++)
        block->words[word] |= ice_pq_bloom_bit(hash, word);
}

static inline bool ice_pq_bloom_check(const ice_pq_bloom_block *block, uint64_t hash)
{
    uint32_t missing = 0;
    for (unsigned word = 0; word < ICE_PQ_BLOOM_WORDS; word++)
        missing |= ice_pq_bloom_bit(hash, word) & ~block->words[word];
    return !missing;
}

#endif
