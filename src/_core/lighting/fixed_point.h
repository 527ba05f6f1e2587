/* Bytes times 16-bit gains, in which 4096 is 1. Declared in enlarge.pxd. */
#ifndef LDISR_FIXED_POINT_H
#define LDISR_FIXED_POINT_H

#include <stdint.h>
#include <string.h>
#if defined(__AVX2__)
#include <immintrin.h>
#endif

enum { UNIT_GAIN = 4096, BLOCK = 32 };

/* `share` is in 32768ths. Compilers know this form of rounded product as one instruction. */
static inline int16_t between(int16_t a, int16_t b, int16_t share) {
    return (int16_t)(a + (int16_t)(((((int16_t)(b - a) * share) >> 14) + 1) >> 1));
}

static inline int scale_samples(uint8_t *samples, const int16_t *above, const int16_t *below,
                                int16_t share, const int channels, uint8_t limit) {
    uint16_t own[BLOCK], gains[4 * BLOCK];
    uint8_t scaled[4 * BLOCK], passed = 0;
    for (int i = 0; i < BLOCK; i++) own[i] = between(above[i], below[i], share);
    for (int i = 0; channels < 4 && i < BLOCK; i++)
        for (int c = 0; c < channels; c++) gains[i * channels + c] = own[i];
    /* With alpha, only the form of one little-endian store a pixel vectorises. */
    for (int i = 0; channels == 4 && i < BLOCK; i++) {
        uint64_t gain = own[i], pixel = gain | gain << 16 | gain << 32 | (uint64_t)UNIT_GAIN << 48;
        memcpy(gains + i * channels, &pixel, sizeof pixel);
    }
    for (int i = 0; i < BLOCK * channels; i++) {
        uint16_t sixteenths = ((uint32_t)(uint16_t)(samples[i] << 8) * gains[i]) >> 16;
        int16_t value = (uint16_t)(sixteenths + 8) >> 4;
        scaled[i] = value < 255 ? value : 255;
    }
    for (int i = 0; i < BLOCK * channels; i++) {
        uint8_t allowed = samples[i] > limit ? samples[i] : limit;
        passed |= (uint8_t)((scaled[i] > allowed ? scaled[i] : allowed) - allowed);
    }
    if (!passed) memcpy(samples, scaled, BLOCK * channels);
    return !passed;
}

#if defined(__AVX2__)
/* The gains of samples first..first + 7 of the 24 that eight RGB pixels have. */
static inline __m256i tripled(__m256i gains, const int first) {
#define AT(i) (short)((first + i) / 3 * 0x202 + 0x100)
    return _mm256_shuffle_epi8(gains, _mm256_broadcastsi128_si256(
        _mm_setr_epi16(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7))));
#undef AT
}

/* The low half of each vector holds the first 16 pixels, and the high half the others. */
static inline int scale_rgb(uint8_t *samples, const int16_t *above, const int16_t *below,
                            int16_t share, uint8_t limit) {
    __m256i zero = _mm256_setzero_si256(), sixteenth = _mm256_set1_epi16(2048), passed = zero;
    __m256i own[2], scaled[3];
    for (int k = 0; k < 2; k++) {
        __m256i a = _mm256_loadu_si256((const __m256i *)above + k);
        __m256i rise = _mm256_sub_epi16(_mm256_loadu_si256((const __m256i *)below + k), a);
        own[k] = _mm256_add_epi16(a, _mm256_mulhrs_epi16(rise, _mm256_set1_epi16(share)));
    }
    __m256i gains[2] = {_mm256_permute2x128_si256(own[0], own[1], 0x20),
                        _mm256_permute2x128_si256(own[0], own[1], 0x31)};
    __m128i *parts = (__m128i *)samples;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        __m256i old = _mm256_loadu2_m128i(parts + k + 3, parts + k);
        __m256i low = _mm256_mulhi_epu16(_mm256_unpacklo_epi8(zero, old),
                                         tripled(gains[k == 2], 16 * k % 24));
        __m256i high = _mm256_mulhi_epu16(_mm256_unpackhi_epi8(zero, old),
                                          tripled(gains[k > 0], (16 * k + 8) % 24));
        scaled[k] = _mm256_packus_epi16(_mm256_mulhrs_epi16(low, sixteenth),
                                        _mm256_mulhrs_epi16(high, sixteenth));
        passed |= _mm256_subs_epu8(scaled[k], _mm256_max_epu8(old, _mm256_set1_epi8(limit)));
    }
    if (!_mm256_testz_si256(passed, passed)) return 0;
    for (int k = 0; k < 3; k++) _mm256_storeu2_m128i(parts + k + 3, parts + k, scaled[k]);
    return 1;
}
#else
#define scale_rgb(samples, above, below, share, limit) \
    scale_samples(samples, above, below, share, 3, limit)
#endif

/* Multiplies BLOCK packed pixels by gains between two rows, rounding halves up, and returns 1.
   If that would raise a sample to above `limit`, it changes nothing and returns 0. */
static inline int scale_block(uint8_t *samples, const int16_t *above, const int16_t *below,
                              int16_t share, int channels, uint8_t limit) {
    return channels == 3   ? scale_rgb(samples, above, below, share, limit)
           : channels == 4 ? scale_samples(samples, above, below, share, 4, limit)
                           : scale_samples(samples, above, below, share, 1, limit);
}

#endif
