#include "test/unit/support/sample_rows.h"

#include "type/decimal.h"
#include "type/text.h"
#include "type/time.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 20000 };

static const char *text_of(const ice_type *type, ice_value value)
{
    ice_buf text = { 0 };
    ice_value_text(test_ctx, type, &value, &text);
    return sample_text(&text);
}

static ice_rc convert(const ice_type *type, const char *text, ice_value *out)
{
    return ice_value_from_text(test_ctx, test_arena, type, ice_slice_text(text), out);
}

TEST(text_converts_as_people_write_it)
{
    const char *const cases[][3] = {
        { "boolean", " TRUE ", "true" },
        { "boolean", "0", "false" },
        { "int", " +42 ", "42" },
        { "int", "4.20e1", "42" },
        { "int", "", "null" },
        { "long", "-9223372036854775808.0", "-9223372036854775808" },
        { "float", "0.1", "0.10000000149011612" },
        { "double", "-0", "-0.0" },
        { "double", ".00001", "1.0e-05" },
        { "double", "1e15", "1000000000000000.0" },
        { "double", "4.9e-324", "5.0e-324" },
        { "double", "-infinity", "-Inf" },
        { "float", "9e999", "Inf" },
        { "double", "nan", "NaN" },
        { "decimal(5,2)", "-.5", "-0.50" },
        { "decimal(5,2)", "999.990", "999.99" },
        { "decimal(38,38)", "-1e-38", "-0.00000000000000000000000000000000000001" },
        { "decimal(38,0)", "2E+20", "200000000000000000000" },
        { "date", "2024-02-29T00:00:00Z", "2024-02-29" },
        { "date", "10000-01-01", "+10000-01-01" },
        { "date", "-0001-12-31", "-0001-12-31" },
        { "time", "10:00", "10:00:00" },
        { "timestamp", "2024-03-01", "2024-03-01 00:00:00" },
        { "timestamp", "2024-03-01T00:30:00.25+0100", "2024-02-29 23:30:00.250000" },
        { "timestamptz", "2024-03-01 10:00:00 UTC", "2024-03-01 10:00:00" },
        { "timestamp_ns", "1969-12-31 23:59:59.5-01", "1970-01-01 00:59:59.500000000" },
        { "uuid", "F79C3E09677C4BBDA4793F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7" },
        { "string", " a ", " a " },
        { "binary", "", "" },
        { "fixed(2)", "a ", "6120" },
    };
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        const ice_type *type = sample_type(cases[i][0]);
        ice_value value;
        assert_ok(convert(type, cases[i][1], &value));
        assert_string_equal(text_of(type, value), cases[i][2]);
    }
}

TEST(text_that_would_lose_something_is_refused)
{
    const char *const cases[][3] = {
        { "int", "2147483648", "cannot use '2147483648' as int: it is out of range" },
        { "long", "9223372036854775808", "out of range" },
        { "long", "1e99999999999999999999999", "out of range" },
        { "long", "1.5", "not a whole number" },
        { "long", "1,000", "not a number" },
        { "double", "0x10", "not a number" },
        { "double", "-", "not a number" },
        { "float", "1e39", "out of range" },
        { "boolean", "2", "true, false" },
        { "decimal(5,2)", "1000", "as decimal(5, 2): it is out of range" },
        { "decimal(5,2)", "1.005", "decimal places" },
        { "date", "03/04/2024", "ambiguous" },
        { "timestamp", "3.4.2024 10:00", "ambiguous" },
        { "date", "2023-02-29", "valid date" },
        { "date", "2024-03-01T00:00+01:00", "time of day" },
        { "date", "+5881580-07-12", "out of range" },
        { "time", "24:00:00", "valid time" },
        { "time", "2024-03-01 10:00", "valid time" },
        { "timestamp", "2024", "valid date and time" },
        { "timestamp", "2024-03-01 10:00:00.0000001", "microsecond" },
        { "timestamp_ns", "2262-04-12", "out of range" },
        { "uuid", "f79c3e09-677c-4bbd-a479+3f349cb785e7", "hex digits" },
        { "fixed(2)", "abc", "length" },
        { "string", "a\xc0\x80", "cannot use x'61c080' as string: it is not valid UTF-8" },
        { "string", "\xed\xa0\x80", "UTF-8" },
        { "string", "12345678\xf4\x90\x80\x80", "UTF-8" },
        { "geometry", "POINT (1 2)", "WKB" },
        { "unknown", "1", "only NULL" },
    };
    ice_value value;
    for (size_t i = 0; i < ICE_COUNT(cases); i++)
        assert_fails(convert(sample_type(cases[i][0]), cases[i][1], &value), ICE_INVALID, cases[i][2]);
}

static const char *from_double(const char *name, double real)
{
    const ice_type *type = sample_type(name);
    ice_value value;
    return ice_value_from_double(test_ctx, test_arena, type, real, &value) ? "refused" : text_of(type, value);
}

static const char *from_integer(const char *name, int64_t integer)
{
    const ice_type *type = sample_type(name);
    ice_value value;
    return ice_value_from_integer(test_ctx, test_arena, type, integer, &value) ? "refused" : text_of(type, value);
}

TEST(numbers_convert_when_nothing_is_lost)
{
    assert_string_equal(from_double("int", 42.0), "42");
    assert_string_equal(from_double("int", 42.5), "refused");
    assert_string_equal(from_double("long", 0x1p63), "refused");
    assert_string_equal(from_double("long", NAN), "refused");
    assert_string_equal(from_double("decimal(5,2)", 1.005), "1.01");
    assert_string_equal(from_double("decimal(5,2)", -0.005), "-0.01");
    assert_string_equal(from_double("decimal(5,2)", 1e-300), "0.00");
    assert_string_equal(from_double("decimal(5,2)", 999.995), "refused");
    assert_string_equal(from_double("string", 0.1 + 0.2), "0.30000000000000004");
    assert_string_equal(from_integer("string", INT64_MIN), "-9223372036854775808");
    assert_string_equal(from_integer("double", (INT64_C(1) << 53) + 1), "refused");
    assert_string_equal(from_integer("double", INT64_MAX), "refused");
    assert_string_equal(from_integer("float", 16777217), "refused");
    assert_string_equal(from_integer("decimal(5,2)", -999), "-999.00");
    assert_string_equal(from_integer("decimal(5,2)", 1000), "refused");
    assert_string_equal(from_integer("date", 20240301), "refused");
}

TEST(a_geometry_has_to_be_wkb)
{
    const ice_type *type = sample_type("geometry");
    uint8_t points[9 + 5 + 16 + 1] = { 1, 4, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1 };
    ice_value value;
    for (size_t length = 0; length <= sizeof points; length++)
        assert_int_equal(ice_value_from_blob(test_ctx, type, ice_slice_of(points, length), &value),
                         length == sizeof points - 1 ? ICE_OK : ICE_INVALID);
}

TEST(doubles_and_decimals_agree_with_the_c_library)
{
    const ice_type *real = sample_type("double");
    for (int round = 0; round < ROUNDS; round++) {
        char text[ICE_TEXT_BYTES];
        ice_value value = { .i = (int64_t)test_random() };
        if (round % 2)
            value.f = (double)(value.i % 100000000) / 1000;
        double back = 0;
        size_t length = ice_value_short_text(real, &value, text);
        if (isfinite(value.f))
            require(ice_parse_double(ice_slice_of(text, length), &back) && back == value.f &&
                    strtod(text, NULL) == back);
        require(round % 2 == 0 || length <= strlen("-12345.678"));

        ice_type decimal = { .id = ICE_DECIMAL, .precision = 38, .scale = (uint8_t)(test_random() % 39) };
        value.d = (ice_i128)((ice_u128)test_random() << 64 | test_random()) >> test_random() % 128;
        ice_value_short_text(&decimal, &value, text);
        require(ice_decimal_to_double(value.d, decimal.scale) == strtod(text, NULL));
    }
}

TEST(every_date_and_timestamp_reads_back)
{
    const ice_type *types[] = { sample_type("date"), sample_type("timestamp"), sample_type("timestamptz_ns") };
    for (int round = 0; round < ROUNDS; round++) {
        const ice_type *type = types[round % 3];
        int64_t number = round < 3 ? INT64_MIN : round < 6 ? INT64_MAX : (int64_t)test_random() >> test_random() % 40;
        ice_value value = { .i = type->id == ICE_DATE ? number >> 32 : number }, back;
        assert_ok(convert(type, text_of(type, value), &back));
        assert_int_equal(back.i, value.i);

        time_t seconds = (time_t)(number >> 20);
        struct tm parts;
        require(gmtime_r(&seconds, &parts));
        ice_civil_date date = ice_civil_from_days(ice_floor_div(seconds, 86400));
        require(date.year == parts.tm_year + 1900 && date.month == parts.tm_mon + 1 && date.day == parts.tm_mday);
    }
    assert_string_equal(text_of(types[1], (ice_value){ .i = INT64_MAX }), "+294247-01-10 04:00:54.775807");
}

TEST(a_writer_that_remembers_the_date_gives_the_same_text)
{
    const ice_type *types[] = { sample_type("date"), sample_type("time"), sample_type("timestamp"),
                                sample_type("timestamptz_ns") };
    const ice_type *type = types[0];
    ice_time_writer writer = { 0 };
    int64_t number = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (test_random() % 8 == 0)
            type = types[test_random() % ICE_COUNT(types)];
        int64_t step = (int64_t)test_random() >> (2 + test_random() % 62);
        number = test_random() % 8 ? number + (step >> 20) : step;
        ice_value value = { .i = type->id == ICE_DATE ? number >> 36 : number };
        assert_string_equal(ice_time_write(&writer, type->id, value.i), text_of(type, value));
    }
}

/* Each text is a real time with one character changed, which it may survive. */
TEST(the_quick_way_to_a_timestamp_agrees_with_the_general_one)
{
    const ice_type *type = sample_type("timestamp");
    int taken = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char text[sizeof "2024-03-01 10:00:00"];
        int64_t seconds = (int64_t)(test_random() % UINT64_C(300000000000)) - INT64_C(62000000000), micros = 0;
        memcpy(text, text_of(type, (ice_value){ .i = seconds * 1000000 }), sizeof text);
        text[test_random() % (sizeof text - 1)] = "0123456789/:- "[test_random() % 14];
        ice_value general;
        if (!ice_plain_timestamp(ice_slice_text(text), &micros))
            continue;
        taken++;
        assert_ok(convert(type, text, &general));
        assert_int_equal(micros, general.i);
    }
    assert_true(taken > ROUNDS / 4);
}

/* Texts ascend, except that one after a "=" equals the one before. */
static void assert_order(int (*compare)(ice_slice, ice_slice), const char *const *texts, size_t count)
{
    for (size_t a = 0; a < count; a++) {
        bool equal = true;
        for (size_t b = a; b < count; b++) {
            equal &= b == a || texts[b][0] == '=';
            ice_slice x = ice_slice_text(texts[a] + (texts[a][0] == '=')),
                      y = ice_slice_text(texts[b] + (texts[b][0] == '='));
            if (equal ? compare(x, y) || compare(y, x) : compare(x, y) >= 0 || compare(y, x) <= 0)
                fail_msg("'%s' and '%s' are out of order", texts[a], texts[b]);
        }
    }
}

TEST(the_time_collation_compares_instants)
{
    const char *const texts[] = { "-0002-01-01",
                                  "-0001-12-31 10:00",
                                  "",
                                  "0000-01-01",
                                  "09:00:00",
                                  "=10:00+01:00",
                                  "09:00:00.000001",
                                  "2024-02-29 23:00:00",
                                  "=2024-03-01 00:00+01",
                                  "=2024-03-01 00:00:00+01:00",
                                  "2024-02-31 00:00:00",
                                  "2024-03",
                                  "2024-03-01",
                                  "=2024-03-01 00:00:00",
                                  "=2024-03-01T00:00Z",
                                  "=+2024-03-01",
                                  "=2024-03-01 01:00:00.000+01",
                                  "2024-03-01 00:00:00.000000001",
                                  "2024-03-01 00:00:00.25",
                                  "=2024-03-01 00:00:00.250000",
                                  "9999-12-31 23:59:59",
                                  "yesterday",
                                  "9999-12-31 23:00-01:00",
                                  "=+10000-01-01",
                                  "10000-01-01 00:00:01" };
    assert_order(ice_time_text_compare, texts, ICE_COUNT(texts));
}

TEST(the_decimal_collation_compares_numbers)
{
    const char *const texts[] = { "-1e40", "-10",   "-9.99",   "-0.0",
                                  "=0",    "=+0e9", "1e-50",   "0.05",
                                  "1.5",   "=1.50", "=+15e-1", "1.5000000000000000000000000000000000000000001",
                                  "10",    "=010.", "",        ".",
                                  "1e",    "abc" };
    assert_order(ice_decimal_text_compare, texts, ICE_COUNT(texts));
}

TEST(decimals_rescale_and_know_their_width)
{
    ice_i128 out;
    assert_true(ice_decimal_rescale(1500, 3, 1, &out) && out == 15);
    assert_false(ice_decimal_rescale(1501, 3, 1, &out));
    assert_false(ice_decimal_rescale(2, 0, 38, &out));
    assert_int_equal(ice_decimal_width(2), 1);
    assert_int_equal(ice_decimal_width(19), 9);
    assert_int_equal(ice_decimal_width(38), 16);
}

RUN_TESTS(CASE(text_converts_as_people_write_it), CASE(text_that_would_lose_something_is_refused),
          CASE(numbers_convert_when_nothing_is_lost), CASE(a_geometry_has_to_be_wkb),
          CASE(doubles_and_decimals_agree_with_the_c_library), CASE(every_date_and_timestamp_reads_back),
          CASE(a_writer_that_remembers_the_date_gives_the_same_text),
          CASE(the_quick_way_to_a_timestamp_agrees_with_the_general_one), CASE(the_time_collation_compares_instants),
          CASE(the_decimal_collation_compares_numbers), CASE(decimals_rescale_and_know_their_width))
