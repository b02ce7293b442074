#include "base/alloc.h"
#include "codec/compress.h"
#include "codec/hash.h"
#include "test/unit/support/harness.h"

#include <lz4frame.h>
#include <zlib.h>

static ice_codec_state codecs;
static ice_buf packed, unpacked;

/* Words from a small vocabulary, or noise. */
static ice_slice sample(size_t len, bool compressible)
{
    uint8_t *bytes = ice_arena_alloc(test_ctx, test_arena, len, 1);
    require(bytes);
    for (size_t i = 0; i < len; i++)
        bytes[i] = (uint8_t)(compressible ? i / 1000 + i % 7 : test_random());
    return ice_slice_of(bytes, len);
}

static void pack(ice_codec codec, ice_slice plain)
{
    ice_buf_clear(&packed);
    assert_ok(ice_compress(test_ctx, &codecs, codec, codec == ICE_CODEC_XZ ? 0 : ICE_DEFAULT_LEVEL, plain, &packed));
}

static ice_rc unpack(ice_codec codec, ice_slice in, size_t limit)
{
    ice_buf_free(&unpacked);
    return ice_decompress_all(test_ctx, &codecs, codec, in, limit, &unpacked);
}

static void assert_expands(ice_codec codec, ice_slice in, ice_slice plain)
{
    uint8_t *out = ice_arena_alloc(test_ctx, test_arena, plain.len + 1, 1);
    require(out);
    assert_ok(ice_decompress(test_ctx, &codecs, codec, in, out, plain.len));
    assert_true(ice_slice_equal(ice_slice_of(out, plain.len), plain));
    assert_fails(ice_decompress(test_ctx, &codecs, codec, in, out, plain.len + 1), ICE_CORRUPT, NULL);
    assert_ok(unpack(codec, in, plain.len));
    assert_true(ice_slice_equal(ice_buf_slice(&unpacked), plain));
    if (plain.len) {
        assert_fails(ice_decompress(test_ctx, &codecs, codec, in, out, plain.len - 1), ICE_CORRUPT, NULL);
        assert_fails(unpack(codec, in, plain.len / 2), ICE_LIMIT, "expands to more than");
    }
}

static void free_all(void)
{
    ice_codec_state_free(&codecs);
    ice_buf_free(&packed);
    ice_buf_free(&unpacked);
}

TEST(every_scheme_round_trips_at_its_exact_size_only)
{
    const ice_slice samples[] = { sample(0, true), sample(1, true), sample(20000, false), sample(300000, true) };
    for (ice_codec codec = ICE_CODEC_NONE; codec <= ICE_CODEC_BZIP2; codec++)
        for (size_t i = 0; i < ICE_COUNT(samples); i++) {
            pack(codec, samples[i]);
            assert_expands(codec, ice_buf_slice(&packed), samples[i]);
        }
    free_all();
}

TEST(damaged_input_stays_inside_its_buffers)
{
    ice_slice plain = sample(3000, true);
    for (ice_codec codec = ICE_CODEC_ZSTD; codec <= ICE_CODEC_BZIP2; codec++) {
        pack(codec, plain);
        for (size_t at = 1; at < packed.len; at++) {
            ice_rc rc = unpack(codec, ice_slice_of(packed.ptr, at), 1 << 20);
            assert_true(rc == ICE_CORRUPT || (rc == ICE_OK && unpacked.len < plain.len));
            packed.ptr[at] ^= 0x55;
            assert_int_not_equal(unpack(codec, ice_buf_slice(&packed), 1 << 20), ICE_NOMEM);
            packed.ptr[at] ^= 0x55;
        }
    }
    free_all();
}

TEST(a_declared_size_allocates_nothing)
{
    assert_fails(unpack(ICE_CODEC_SNAPPY, ice_slice_text("\xff\xff\xff\xff\x03\x04xy"), SIZE_MAX), ICE_CORRUPT,
                 "snappy");
    assert_true(unpacked.capacity < 1 << 20);
    free_all();
}

TEST(expansion_is_limited_both_ways_but_never_for_zstd)
{
    enum { LEN = (64 << 20) + 1 };
    static const uint8_t brotli_zeros[] = {
        0xcb, 0xff, 0xff, 0x3f, 0x00, 0x24, 0x00, 0xe2, 0xb1, 0x40, 0x72, 0xef, 0xff, 0xf8, 0xff, 0xff, 0x07, 0x80,
        0x04, 0x40, 0x1c, 0x16, 0x80, 0xee, 0xfd, 0x1f, 0xff, 0xff, 0xff, 0x00, 0x90, 0x00, 0x88, 0xc3, 0x02, 0xd0,
        0xbd, 0xff, 0xe3, 0xff, 0xff, 0x1f, 0x00, 0x12, 0x00, 0x71, 0x58, 0x00, 0xba, 0xf7, 0x7f, 0xfc, 0xff, 0xff,
        0x03, 0x40, 0x02, 0x20, 0x0e, 0x0b, 0x40, 0xf7, 0xfe, 0x8f, 0xff, 0xff, 0x7f, 0x00, 0x48, 0x00, 0xc4, 0x61,
        0x01, 0xe8, 0xde, 0xff, 0xf1, 0xff, 0xff, 0x0f, 0x00, 0x09, 0x80, 0x38, 0x2c, 0x00, 0xdd, 0xfb, 0x3f, 0xfe,
        0xff, 0xff, 0x01, 0x20, 0x01, 0x10, 0x87, 0x05, 0xa0, 0x7b, 0xff, 0x07, 0x00, 0x80, 0x00, 0x03
    }; /* LEN of them */
    assert_fails(unpack(ICE_CODEC_BROTLI, ice_slice_of(brotli_zeros, sizeof brotli_zeros), SIZE_MAX), ICE_LIMIT,
                 "32768 times");

    ice_slice zeros = ice_slice_of(ice_calloc(test_ctx, LEN, 1), LEN);
    require(zeros.ptr);
    assert_fails(ice_compress(test_ctx, &codecs, ICE_CODEC_BROTLI, 2, zeros, &packed), ICE_LIMIT, "too tightly");
    pack(ICE_CODEC_ZSTD, zeros);
    ice_free((void *)zeros.ptr);

    test_ctx->cancel = &test_cancelled;
    assert_int_equal(unpack(ICE_CODEC_ZSTD, ice_buf_slice(&packed), SIZE_MAX), ICE_CANCELLED);
    test_ctx->cancel = NULL;
    free_all();
}

TEST(members_and_frames_may_be_concatenated)
{
    const ice_codec schemes[] = { ICE_CODEC_GZIP, ICE_CODEC_ZSTD, ICE_CODEC_LZ4, ICE_CODEC_XZ, ICE_CODEC_BZIP2 };
    for (size_t i = 0; i < ICE_COUNT(schemes); i++) {
        pack(schemes[i], ice_slice_text("ice"));
        assert_ok(ice_compress(test_ctx, &codecs, schemes[i], 1, ice_slice_text("berg"), &packed));
        assert_expands(schemes[i], ice_buf_slice(&packed), ice_slice_text("iceberg"));
    }
    free_all();
}

TEST(lz4_reads_frames_and_raw_blocks_too)
{
    ice_slice plain = sample(300000, true);
    pack(ICE_CODEC_LZ4_RAW, plain);
    assert_expands(ICE_CODEC_LZ4, ice_buf_slice(&packed), plain);
    size_t len = LZ4F_compressFrame(packed.ptr, packed.capacity, plain.ptr, plain.len, NULL);
    require(!LZ4F_isError(len));
    assert_expands(ICE_CODEC_LZ4, ice_slice_of(packed.ptr, len), plain);
    free_all();
}

TEST(streams_of_zlib_read_as_gzip_and_without_their_header_as_deflate)
{
    ice_slice plain = sample(5000, true);
    uint8_t stream[6000];
    uLongf len = sizeof stream;
    assert_int_equal(compress(stream, &len, plain.ptr, plain.len), Z_OK);
    assert_expands(ICE_CODEC_GZIP, ice_slice_of(stream, len), plain);
    assert_expands(ICE_CODEC_DEFLATE, ice_slice_of(stream + 2, len - 3), plain);
    free_all();
}

TEST(hashes_match_their_published_values)
{
    const int64_t number = 34;
    assert_int_equal(ice_murmur3(ice_slice_of(&number, sizeof number)), 2017239379);
    assert_int_equal(ice_murmur3(ice_slice_text("iceberg")), 1210000089);
    assert_int_equal(ice_murmur3(ice_slice_of(NULL, 0)), 0);
    assert_int_equal(ice_crc32(ice_slice_text("123456789")), 0xcbf43926);
    assert_int_equal(ice_xxh64(ice_slice_text("")), 0xef46db3751d8e999);
}

RUN_TESTS(CASE(every_scheme_round_trips_at_its_exact_size_only), CASE(damaged_input_stays_inside_its_buffers),
          CASE(a_declared_size_allocates_nothing), CASE(expansion_is_limited_both_ways_but_never_for_zstd),
          CASE(members_and_frames_may_be_concatenated), CASE(lz4_reads_frames_and_raw_blocks_too),
          CASE(streams_of_zlib_read_as_gzip_and_without_their_header_as_deflate),
          CASE(hashes_match_their_published_values))
