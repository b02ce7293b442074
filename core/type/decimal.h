/* type/decimal.h: decimals as unscaled 128-bit integers. */
#ifndef ICE_TYPE_DECIMAL_H
#define ICE_TYPE_DECIMAL_H

#include "type/value.h"

enum { ICE_MAX_PRECISION = 38 };

static inline ice_u128 ice_magnitude(ice_i128 value)
{
    return value < 0 ? 0 - (ice_u128)value : (ice_u128)value;
}

/* For exponents up to ICE_MAX_PRECISION. */
ice_i128 ice_power_of_ten(unsigned exponent);

/* The nearest double, so that it never decreases as `unscaled` grows. */
double ice_decimal_to_double(ice_i128 unscaled, unsigned scale);

/* Big-endian two's complement of any length. False when empty or beyond 128 bits. */
bool ice_decimal_from_bytes(ice_slice bytes, ice_i128 *out);

/* Writes the low `width` bytes, big-endian. */
void ice_decimal_to_bytes(ice_i128 unscaled, size_t width, uint8_t *out);

/* The fewest bytes that hold this value. */
size_t ice_decimal_least_width(ice_i128 unscaled);

/* The fewest bytes that hold every value of a precision. */
size_t ice_decimal_width(unsigned precision);

/* False when the change of scale would drop a digit or overflow. */
bool ice_decimal_rescale(ice_i128 unscaled, int from_scale, int to_scale, ice_i128 *out);

/* Orders texts as exact numbers of any length: `1.50` equals `+15e-1`. Texts that are not numbers come after all that
 * are, in byte order, which makes this a total order, fit for a collation. */
int ice_decimal_text_compare(ice_slice a, ice_slice b);

#endif
