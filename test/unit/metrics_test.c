#include "test/unit/support/sample_rows.h"

#include "column/extremes.h"
#include "column/metrics.h"
#include "type/text.h"

#include <math.h>

static void describe_bound(const ice_type *type, ice_slice bound, ice_buf *out)
{
    ice_value value = ICE_NULL_VALUE;
    require(!bound.ptr || ice_value_from_bytes(type, bound, &value));
    ice_buf_byte(test_ctx, out, ' ');
    ice_value_text(test_ctx, type, &value, out);
}

/* For each field: `id: values/nulls/nans lower upper;`, with -1 for an absent count. `settings` are keys and values. */
static const char *describe(ice_vector rows, const char *const *settings)
{
    ice_props properties = { 0 };
    for (; *settings; settings += 2)
        assert_ok(ice_props_set(test_ctx, &properties, settings[0], settings[1]));
    ice_metrics *metrics;
    ice_column_stats *stats;
    size_t count;
    assert_ok(ice_metrics_new(test_ctx, rows.type, &properties, &metrics));
    assert_ok(ice_metrics_add(test_ctx, metrics, rows.children));
    assert_ok(ice_metrics_finish(test_ctx, metrics, test_arena, &stats, &count));
    ice_metrics_free(metrics);
    ice_props_free(&properties);

    ice_buf text = { 0 };
    for (const ice_column_stats *at = stats; at < stats + count; at++) {
        ice_buf_format(test_ctx, &text, "%d: %d/%d/%d", at->field_id, (int)ICE_MAX(at->values, -1),
                       (int)ICE_MAX(at->nulls, -1), (int)ICE_MAX(at->nans, -1));
        describe_bound(&ice_type_find(rows.type, at->field_id)->type, at->lower, &text);
        describe_bound(&ice_type_find(rows.type, at->field_id)->type, at->upper, &text);
        ice_buf_byte(test_ctx, &text, ';');
    }
    return sample_text(&text);
}

#define DESCRIBE(rows, ...) describe(rows, (const char *[]){ __VA_ARGS__, NULL })
#define KEY(name) "write.metadata.metrics." name

TEST(counts_and_bounds_are_javas)
{
    ice_vector rows =
        SAMPLE_ROWS(sample_type("struct<d:double,f:float,s:struct<i!:int>,l:list<int>,v:variant,n:unknown>"),
                    "{\"d\":0,\"f\":\"NaN\",\"s\":{\"i\":5},\"l\":[1],\"v\":1}", "{\"d\":-0.0}", "{\"d\":\"NaN\"}");
    assert_string_equal(
        DESCRIBE(rows, NULL),
        "1: 3/0/1 -0.0 0.0;2: 3/2/1 null null;4: 3/2/-1 5 5;6: -1/-1/-1 null null;7: 3/2/-1 null null;");
}

TEST(properties_choose_the_modes)
{
    ice_vector rows = SAMPLE_ROWS(sample_type("struct<s:struct<a:string>,b:string>"),
                                  "{\"s\":{\"a\":\"abcdefghijklmnopq\"},\"b\":\"\"}");
    assert_string_equal(DESCRIBE(rows, NULL), "2: 1/0/-1 abcdefghijklmnop abcdefghijklmnoq;3: 1/0/-1  ;");
    assert_string_equal(DESCRIBE(rows, KEY("default"), "none", KEY("column.s.a"), "Truncate(2)"), "2: 1/0/-1 ab ac;");
    assert_string_equal(DESCRIBE(rows, KEY("default"), "counts", KEY("column.s.a"), "full", KEY("column.b"), "odd"),
                        "2: 1/0/-1 abcdefghijklmnopq abcdefghijklmnopq;3: 1/0/-1 null null;");
    assert_string_equal(DESCRIBE(rows, KEY("max-inferred-column-defaults"), "1"), "3: 1/0/-1  ;");
}

TEST(upper_bounds_round_up)
{
    const char *const cases[][3] = {
        { "string", "éé", "éé" },
        { "string", "ééé", "éê" },
        { "string", "a\x7fz", "a\xc2\x80" },
        { "string", "a\xed\x9f\xbfz", "a\xee\x80\x80" },
        { "string", "a\xf4\x8f\xbf\xbfz", "b" },
        { "string", "\xf4\x8f\xbf\xbf\xf4\x8f\xbf\xbfz", NULL },
        { "binary", "a\xffz", "b" },
        { "binary", "\xff\xffz", NULL },
        { "fixed(3)", "abc", "abc" },
    };
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        ice_slice bound;
        assert_ok(
            ice_truncate_upper(test_ctx, test_arena, sample_type(cases[i][0]), ice_slice_text(cases[i][1]), 2, &bound));
        assert_true(bound.ptr ? cases[i][2] && ice_slice_equal(bound, ice_slice_text(cases[i][2])) : !cases[i][2]);
    }
}

static void assert_extremes(const ice_vector *vector, uint32_t first, uint32_t count)
{
    ice_storage storage = ice_storage_of(vector->type);
    ice_extremes found = ICE_NO_EXTREMES, wanted = ICE_NO_EXTREMES;
    assert_ok(ice_extremes_add(test_ctx, &found, vector, first, count / 2));
    assert_ok(ice_extremes_add(test_ctx, &found, vector, first + count / 2, count - count / 2));
    for (uint32_t row = first; row < first + count; row++) {
        ice_value value = ice_vector_get(vector, row);
        bool nan = !value.null && storage == ICE_F64 && isnan(value.f);
        wanted.nulls += value.null;
        wanted.nans += nan;
        if (!value.null && !nan && (wanted.lower.null || ice_value_order(storage, &value, &wanted.lower) < 0))
            wanted.lower = value;
        if (!nan && ice_value_order(storage, &value, &wanted.upper) > 0)
            wanted.upper = value;
    }
    require(found.nulls == wanted.nulls && found.nans == wanted.nans);
    require(!ice_value_order(storage, &found.lower, &wanted.lower) &&
            !ice_value_order(storage, &found.upper, &wanted.upper));
    ice_extremes_free(&found);
}

TEST(extremes_agree_with_a_plain_loop)
{
    enum { ROWS = 100, ENTRIES = 12 };
    ice_vector rows = sample_random_rows(sample_every_type(), ROWS, 40);
    uint32_t codes[ROWS];
    for (uint32_t i = 0; i < ROWS; i++)
        codes[i] = (uint32_t)(test_random() % ENTRIES);
    for (uint32_t i = 0; ice_types[rows.children[i].type->id].ordered; i++) {
        for (int round = 0; round < 300; round++) {
            ice_vector vector = rows.children[i];
            vector.constant = round % 7 == 0;
            vector.codes = round % 3 ? NULL : codes;
            vector.entries = ENTRIES;
            uint32_t first = (uint32_t)(test_random() % ROWS);
            assert_extremes(&vector, first, (uint32_t)(test_random() % (ROWS - first + 1)));
        }
    }
}

RUN_TESTS(CASE(counts_and_bounds_are_javas), CASE(properties_choose_the_modes), CASE(upper_bounds_round_up),
          CASE(extremes_agree_with_a_plain_loop))
