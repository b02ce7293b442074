#include "codec/bitpack.h"

#include "test/unit/support/harness.h"

enum { COUNT = 100, PACKED_BYTES = COUNT * 8 + ICE_UNPACK_PADDING };

static void fill(uint8_t *packed)
{
    for (size_t i = 0; i < PACKED_BYTES; i++)
        packed[i] = (uint8_t)test_random();
}

static uint64_t bit_by_bit(const uint8_t *packed, unsigned width, size_t index)
{
    uint64_t value = 0;
    for (size_t i = 0, bit = index * width; i < width; i++, bit++)
        value |= (uint64_t)(packed[bit / 8] >> bit % 8 & 1) << i;
    return value;
}

TEST(both_paths_agree_at_every_width_and_start)
{
    uint8_t packed[PACKED_BYTES];
    fill(packed);
    for (unsigned width = 0; width <= 32; width++) {
        for (size_t first = 0; first < 20; first++) {
            uint32_t fastest[COUNT + ICE_UNPACK_SLACK], portable[COUNT + ICE_UNPACK_SLACK];
            ice_unpack32(packed, width, first, COUNT - first, fastest);
            ice_unpack32_portable(packed, width, first, COUNT - first, portable);
            for (size_t i = 0; i < COUNT - first; i++) {
                assert_int_equal(portable[i], bit_by_bit(packed, width, first + i));
                assert_int_equal(fastest[i], portable[i]);
            }
        }
    }
}

TEST(bytes_and_longs_unpack_at_every_width)
{
    uint8_t packed[PACKED_BYTES], bytes[COUNT + ICE_UNPACK_SLACK];
    uint64_t longs[COUNT + ICE_UNPACK_SLACK];
    fill(packed);
    for (unsigned width = 0; width <= 64; width++) {
        ice_unpack64(packed, width, COUNT, longs);
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(longs[i], bit_by_bit(packed, width, i));
        if (width > 8)
            continue;
        ice_unpack8(packed, width, COUNT, bytes);
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(bytes[i], longs[i]);
    }
}

RUN_TESTS(CASE(both_paths_agree_at_every_width_and_start), CASE(bytes_and_longs_unpack_at_every_width))
