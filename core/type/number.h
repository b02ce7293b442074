/* type/number.h: numbers written in decimal digits, exactly and whatever the host's locale. */
#ifndef ICE_TYPE_NUMBER_H
#define ICE_TYPE_NUMBER_H

#include "type/value.h"

/* The number 0.DIGITS times ten to the `exponent`, where DIGITS are `head` then `tail`, with no zero at either end.
 * Zero has no digits. */
typedef struct {
    ice_slice head, tail; /* borrowed from either side of the text's decimal point */
    int64_t exponent;
    bool negative;
} ice_number;

static inline size_t ice_number_length(const ice_number *number)
{
    return number->head.len + number->tail.len;
}

/* 0 past the end. */
static inline int ice_number_digit(const ice_number *number, size_t index)
{
    if (index < number->head.len)
        return number->head.ptr[index] - '0';
    index -= number->head.len;
    return index < number->tail.len ? number->tail.ptr[index] - '0' : 0;
}

/* Reads the whole text: an optional sign, digits with or without a point, and an optional exponent. */
bool ice_number_parse(ice_slice text, ice_number *out);

/* The nearest double, which may be infinite. */
double ice_number_to_double(const ice_number *number);

/* How many digits follow the decimal point. */
static inline int64_t ice_number_places(const ice_number *number)
{
    return ICE_MAX((int64_t)ice_number_length(number) - number->exponent, 0);
}

/* The number times ten to the `scale`, with a half rounded away from zero. False beyond `precision` digits. */
bool ice_number_to_decimal(const ice_number *number, unsigned precision, unsigned scale, ice_i128 *out);

enum { ICE_REAL_DIGIT_BYTES = 40 };

/* The fewest digits that read back as this finite double or, with `as_float`, float. They are kept in `digits`. */
ice_number ice_number_from_real(double real, bool as_float, char digits[ICE_REAL_DIGIT_BYTES]);

/* Each writes text without a NUL and returns its end. `ice_put_digits` pads with zeros to at least `width`. */
char *ice_put_digits(char *out, uint64_t value, int width);
char *ice_put_decimal(char *out, ice_i128 unscaled, unsigned scale);
char *ice_put_positional(char *out, const ice_number *number); /* `0.025`, `100.0` */

/* For values below 100. */
static inline char *ice_put_two_digits(char *out, unsigned value)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                                "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    memcpy(out, &pairs[(size_t)value * 2], 2);
    return out + 2;
}

#endif
