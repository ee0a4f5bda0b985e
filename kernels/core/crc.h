// The arithmetic of zlib's CRC-32. A CRC is a polynomial over GF(2), held with x^0 in its highest bit, and
// taken modulo a fixed polynomial of degree 32. Appending n bytes to a message multiplies it by x^(8 n).
#ifndef WAVEGEN_CORE_CRC_H
#define WAVEGEN_CORE_CRC_H

#include "kernels/core/elementary.h"

#define CRC_POLYNOMIAL UINT32_C(0xedb88320)
#define X_TO_THE(power) (UINT32_C(0x80000000) >> (power))

INLINE uint32_t crc_multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (int power = 0; power < 32; power++) {
        product ^= a & X_TO_THE(power) ? b : 0;
        b = (b >> 1) ^ (b & 1 ? CRC_POLYNOMIAL : 0);
    }
    return product;
}

// x^(8 length).
INLINE uint32_t crc_shift(uint64_t length) {
    uint32_t shift = X_TO_THE(0);
    for (uint32_t square = X_TO_THE(8); length; length >>= 1, square = crc_multiply(square, square))
        if (length & 1) shift = crc_multiply(shift, square);
    return shift;
}

// The CRC of two pieces end to end. `shift` is crc_shift of the second's length.
INLINE uint32_t crc_join(uint32_t first, uint32_t second, uint32_t shift) {
    return crc_multiply(first, shift) ^ second;
}

#endif
