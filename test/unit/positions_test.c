#include "codec/positions.h"
#include "test/unit/support/harness.h"

enum { BLOCK = 65536, SPAN = 6 * BLOCK };

/* {5, 7} as an array under high key 0, then 2^32 + 65536 + {10..12} as a run. */
static const uint8_t HAND_MADE[] = { 2, 0, 0,    0,    0, 0, 0, 0,  0, 0, 0, 0, 0x3a, 0x30, 0, 0, 1,
                                     0, 0, 0,    0,    0, 1, 0, 16, 0, 0, 0, 5, 0,    7,    0, 1, 0,
                                     0, 0, 0x3b, 0x30, 0, 0, 1, 1,  0, 2, 0, 1, 0,    10,   0, 2, 0 };

static void assert_matches(const ice_positions *set, int64_t base, const uint8_t *model)
{
    int64_t count = 0, next = -1;
    for (int64_t i = SPAN - 1; i >= 0; i--) {
        count += model[i];
        next = model[i] ? base + i : next;
        require(ice_positions_contains(set, base + i) == model[i]);
        require(i % 61 || ice_positions_next(set, base + i) == next);
    }
    assert_int_equal(set->count, count);
    for (int round = 0; round < 100; round++) {
        uint8_t marks[9000] = { 0 };
        uint32_t first = test_random() % (SPAN - sizeof marks), len = test_random() % sizeof marks, expected = 0;
        for (uint32_t i = 0; i < len; i++)
            expected += model[first + i];
        assert_int_equal(ice_positions_mark(set, base + first, len, marks), expected);
        assert_memory_equal(marks, model + first, len);
        assert_int_equal(marks[len], 0);
    }
}

/* By block: sparse, dense, full, emptied again, short runs, and exactly as many as an array may hold. */
static bool wanted(int64_t i)
{
    const bool by_block[] = {
        test_random() % 100 == 0, test_random() % 2, true, i % 9 == 0, i % 1000 < 20, i % 16 == 0
    };
    return by_block[i / BLOCK];
}

TEST(a_set_agrees_with_a_plain_array_through_merging_and_storage)
{
    const int64_t base = (INT64_C(1) << 32) - 4 * BLOCK;
    uint8_t *model = ice_arena_calloc(test_ctx, test_arena, SPAN, 1);
    require(model);
    ice_positions halves[2] = { 0 }, read = { 0 };
    for (int64_t step = 0; step < SPAN; step++) {
        int64_t i = step * 7919 % SPAN;
        model[i] = wanted(i);
        for (int copies = 0; model[i] && copies < 2; copies++)
            assert_ok(ice_positions_add(test_ctx, &halves[test_random() % 2], base + i));
    }
    assert_ok(ice_positions_merge(test_ctx, &halves[0], &halves[1]));
    assert_matches(&halves[0], base, model);

    ice_buf bytes = { 0 };
    assert_ok(ice_positions_write(test_ctx, &halves[0], &bytes));
    assert_true(bytes.len < 28000);
    assert_ok(ice_positions_read(test_ctx, ice_buf_slice(&bytes), &read));
    assert_matches(&read, base, model);
    ice_buf_free(&bytes);
    ice_positions_free(&halves[0]);
    ice_positions_free(&halves[1]);
    ice_positions_free(&read);
}

TEST(the_cookie_for_runs_is_written_only_with_runs)
{
    enum { COOKIE_AT = 12, WITHOUT_RUNS = 0x3a, WITH_RUNS = 0x3b };
    ice_positions set = { 0 };
    ice_buf bytes = { 0 };
    for (int64_t position = 0; position < 5; position++) {
        ice_buf_clear(&bytes);
        assert_ok(ice_positions_add(test_ctx, &set, position));
        assert_ok(ice_positions_write(test_ctx, &set, &bytes));
        assert_int_equal(bytes.ptr[COOKIE_AT], set.count > 3 ? WITH_RUNS : WITHOUT_RUNS);
    }
    ice_buf_free(&bytes);
    ice_positions_free(&set);
}

TEST(both_cookies_are_read)
{
    ice_positions set = { 0 };
    assert_ok(ice_positions_read(test_ctx, ice_slice_of(HAND_MADE, sizeof HAND_MADE), &set));
    assert_int_equal(set.count, 5);
    assert_int_equal(ice_positions_next(&set, 6), 7);
    assert_int_equal(ice_positions_next(&set, 8), (INT64_C(1) << 32) + BLOCK + 10);
    ice_positions_free(&set);
}

static void assert_refused(const uint8_t *bytes, size_t len, const char *words)
{
    ice_positions set = { 0 };
    assert_fails(ice_positions_read(test_ctx, ice_slice_of(bytes, len), &set), ICE_CORRUPT, words);
    ice_positions_free(&set);
}

TEST(malformed_bitmaps_are_refused)
{
    const struct {
        size_t at;
        uint8_t byte;
        const char *words;
    } faults[] = { { 0, 1, "bytes follow" },  { 7, 0xff, "a key is missing" },
                   { 12, 0, "cookie" },       { 19, 0xff, "cut short" },
                   { 24, 17, "offset" },      { 30, 5, "out of order" },
                   { 32, 0, "out of order" }, { 35, 0x80, "too large" },
                   { 49, 3, "cardinality" } };
    for (size_t i = 0; i < ICE_COUNT(faults); i++) {
        uint8_t bytes[sizeof HAND_MADE];
        memcpy(bytes, HAND_MADE, sizeof bytes);
        bytes[faults[i].at] = faults[i].byte;
        assert_refused(bytes, sizeof bytes, faults[i].words);
    }
    for (size_t len = 0; len < sizeof HAND_MADE; len++)
        assert_refused(HAND_MADE, len, NULL);
}

TEST(merging_and_writing_can_be_cancelled)
{
    ice_positions set = { 0 }, copy = { 0 };
    ice_buf bytes = { 0 };
    assert_ok(ice_positions_read(test_ctx, ice_slice_of(HAND_MADE, sizeof HAND_MADE), &set));
    test_ctx->cancel = &test_cancelled;
    assert_int_equal(ice_positions_merge(test_ctx, &copy, &set), ICE_CANCELLED);
    assert_int_equal(ice_positions_write(test_ctx, &set, &bytes), ICE_CANCELLED);
    test_ctx->cancel = NULL;
    ice_positions_free(&set);
    ice_positions_free(&copy);
    ice_buf_free(&bytes);
}

RUN_TESTS(CASE(merging_and_writing_can_be_cancelled), CASE(a_set_agrees_with_a_plain_array_through_merging_and_storage),
          CASE(the_cookie_for_runs_is_written_only_with_runs), CASE(both_cookies_are_read),
          CASE(malformed_bitmaps_are_refused))
