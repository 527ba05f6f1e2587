/* Moving pixels in and out of the vectors of base/vector.h. Declared in shuffle.pxd. */
#ifndef LDISR_SHUFFLE_H
#define LDISR_SHUFFLE_H

#include "base/vector.h"

enum { FAST_BYTE_SHUFFLE = LANES == 8 };

/* A point, in doubles. */
typedef double duo __attribute__((vector_size(16)));
PRIMITIVE duo load_duo(const double *p) { duo v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE duo splat_duo(double x) { return (duo){x, x}; }
PRIMITIVE void store_duo(double *p, duo v) { memcpy(p, &v, sizeof v); }
PRIMITIVE duo duo_of_floats(const float *p) { return (duo){p[0], p[1]}; }
PRIMITIVE void duo_to_floats(float *p, duo v) {
    typedef float two __attribute__((vector_size(8)));
    two both = __builtin_convertvector(v, two);
    p[0] = both[0], p[1] = both[1];
}

/* Four samples as floats, and back with rounding. The values must be in range. */
PRIMITIVE quad quad_of_floats(const uint8_t *p) { quad q; memcpy(&q, p, sizeof q); return q; }
PRIMITIVE void quad_to_floats(void *p, quad q) { memcpy(p, &q, sizeof q); }
PRIMITIVE quad splat_quad(float x) { return (quad){x, x, x, x}; }
#if defined(X86)
PRIMITIVE quad quad_of_unsigned(__m128i words) {
#if defined(__AVX2__)
    return _mm_cvtepi32_ps(_mm_cvtepu16_epi32(words));
#else
    return _mm_cvtepi32_ps(_mm_unpacklo_epi16(words, _mm_setzero_si128()));
#endif
}
PRIMITIVE quad quad_of_bytes(const uint8_t *p) {
    return quad_of_unsigned(_mm_unpacklo_epi8(_mm_cvtsi32_si128(word_at(p)), _mm_setzero_si128()));
}
PRIMITIVE quad quad_of_shorts(const uint8_t *p) {
    return quad_of_unsigned(_mm_cvtsi64_si128(pair_at(p)));
}
PRIMITIVE void quad_to_bytes(void *p, quad q) {
    __m128i v = _mm_cvtps_epi32(q);
    v = _mm_packs_epi32(v, v);
    int32_t bytes = _mm_cvtsi128_si32(_mm_packus_epi16(v, v));
    memcpy(p, &bytes, 4);
}
PRIMITIVE void quad_to_shorts(void *p, quad q) {
    __m128i v = _mm_sub_epi32(_mm_cvtps_epi32(q), _mm_set1_epi32(32768));
    int64_t shorts = _mm_cvtsi128_si64(_mm_packs_epi32(v, v) ^ _mm_set1_epi16(-32768));
    memcpy(p, &shorts, 8);
}
#else
typedef uint8_t four_bytes __attribute__((vector_size(4)));
typedef uint16_t four_shorts __attribute__((vector_size(8)));
PRIMITIVE quad quad_of_bytes(const uint8_t *p) {
    four_shorts shorts = __builtin_convertvector((four_bytes)word_at(p), four_shorts);
    return to_floats(__builtin_convertvector(shorts, ivec));
}
PRIMITIVE quad quad_of_shorts(const uint8_t *p) {
    return to_floats(__builtin_convertvector((four_shorts)pair_at(p), ivec));
}
PRIMITIVE void quad_to_bytes(void *p, quad q) {
    four_shorts shorts = __builtin_convertvector(rounded(q), four_shorts);
    four_bytes bytes = __builtin_convertvector(shorts, four_bytes);
    memcpy(p, &bytes, 4);
}
PRIMITIVE void quad_to_shorts(void *p, quad q) {
    four_shorts shorts = __builtin_convertvector(rounded(q), four_shorts);
    memcpy(p, &shorts, 8);
}
#endif

/* LANES samples as floats. */
#if defined(__AVX2__)
PRIMITIVE fvec load_bytes(const uint8_t *p) {
    return to_floats((ivec)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)p)));
}
PRIMITIVE fvec load_shorts(const uint8_t *p) {
    return to_floats((ivec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)p)));
}
#else
#define load_bytes quad_of_bytes
#define load_shorts quad_of_shorts
#endif

/* Round, ties to even, and saturate. Bytes need magnitudes below 2^31; shorts no negatives. */
PRIMITIVE void store_bytes(uint8_t *p, fvec a, fvec b, fvec c, fvec d) {
#if defined(X86)
    x86_ints bytes = X86(packus_epi16)(X86(packs_epi32)((x86_ints)rounded(a), (x86_ints)rounded(b)),
                                       X86(packs_epi32)((x86_ints)rounded(c), (x86_ints)rounded(d)));
#if defined(__AVX2__)
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#endif
    store_ints(p, (ivec)bytes);
#else
    fvec all[] = {a, b, c, d};
    for (int i = 0; i < 4; i++)
        quad_to_bytes(p + 4 * i, at_most(at_least(all[i], splat(0)), splat(255)));
#endif
}

/* 4 * LANES bytes times gains from 0 to 128, rounded and saturated. */
PRIMITIVE void scale_bytes(uint8_t *p, const uint8_t *source, fvec a, fvec b, fvec c, fvec d) {
    fvec w = load_bytes(source), x = load_bytes(source + LANES);
    fvec y = load_bytes(source + 2 * LANES), z = load_bytes(source + 3 * LANES);
#if defined(__AVX2__)
    /* -2^23 - product has the rounded product in its low half, and a high half that packs to 0.
     * That saves converting it. */
#define PRODUCT(u, v) ((x86_ints)_mm256_fnmsub_ps(u, v, splat(8388608)))
    x86_ints bytes = _mm256_packus_epi16(_mm256_packus_epi16(PRODUCT(w, a), PRODUCT(x, b)),
                                         _mm256_packus_epi16(PRODUCT(y, c), PRODUCT(z, d)));
#undef PRODUCT
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    store_ints(p, (ivec)bytes);
#else
    store_bytes(p, w * a, x * b, y * c, z * d);
#endif
}

PRIMITIVE void store_shorts(uint8_t *p, fvec a, fvec b) {
    a = at_most(a, splat(65535)), b = at_most(b, splat(65535));
#if defined(__AVX2__)
    x86_ints shorts = _mm256_packus_epi32((x86_ints)rounded(a), (x86_ints)rounded(b));
    store_ints(p, (ivec)_mm256_permute4x64_epi64(shorts, 0xd8));
#elif defined(X86)
    ivec low = rounded(a) - 32768, high = rounded(b) - 32768;
    x86_ints shorts = _mm_packs_epi32((x86_ints)low, (x86_ints)high);
    store_ints(p, (ivec)(shorts ^ _mm_set1_epi16(-32768)));
#else
    quad_to_shorts(p, a);
    quad_to_shorts(p + 8, b);
#endif
}

/* Samples of `size` bytes. Integers are rounded, and must be in range. */
PRIMITIVE void store_lanes(void *p, fvec v, int size) {
    if (size == 4) return store(p, v);
#if defined(__AVX2__)
    x86_ints whole = (x86_ints)rounded(v);
    __m128i shorts = _mm_packus_epi32(_mm256_castsi256_si128(whole),
                                      _mm256_extracti128_si256(whole, 1));
    if (size == 1) _mm_storel_epi64(p, _mm_packus_epi16(shorts, shorts));
    else _mm_storeu_si128(p, shorts);
#else
    if (size == 1) quad_to_bytes(p, v);
    else quad_to_shorts(p, v);
#endif
}

/* The first three of each four lanes, moved together. */
PRIMITIVE fvec without_fourths(fvec v) {
#if defined(__AVX2__)
    return _mm256_permutevar8x32_ps(v, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
#else
    return v;
#endif
}

/* Vector number `part` of v's lanes, each repeated `times` times. Both are constants. */
PRIMITIVE fvec repeated(fvec v, int times, int part) {
    int at = part * LANES;
#if defined(__AVX2__)
    return _mm256_permutevar8x32_ps(v, (x86_ints)(((ivec){0, 1, 2, 3, 4, 5, 6, 7} + at) / times));
#else
    return (fvec){v[at / times], v[(at + 1) / times], v[(at + 2) / times], v[(at + 3) / times]};
#endif
}

/* Bytes times 16-bit gains, in which UNIT_GAIN is 1. */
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
static inline x86_ints tripled(x86_ints gains, const int first) {
#define AT(i) (short)((first + i) / 3 * 0x202 + 0x100)
    return _mm256_shuffle_epi8(gains, _mm256_broadcastsi128_si256(
        _mm_setr_epi16(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7))));
#undef AT
}

/* The low half of each vector holds the first 16 pixels, and the high half the others. */
static inline int scale_rgb(uint8_t *samples, const int16_t *above, const int16_t *below,
                            int16_t share, uint8_t limit) {
    x86_ints zero = _mm256_setzero_si256(), sixteenth = _mm256_set1_epi16(2048), passed = zero;
    x86_ints own[2], scaled[3];
    for (int k = 0; k < 2; k++) {
        x86_ints a = _mm256_loadu_si256((const x86_ints *)above + k);
        x86_ints rise = _mm256_sub_epi16(_mm256_loadu_si256((const x86_ints *)below + k), a);
        own[k] = _mm256_add_epi16(a, _mm256_mulhrs_epi16(rise, _mm256_set1_epi16(share)));
    }
    x86_ints gains[2] = {_mm256_permute2x128_si256(own[0], own[1], 0x20),
                        _mm256_permute2x128_si256(own[0], own[1], 0x31)};
    __m128i *parts = (__m128i *)samples;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        x86_ints old = _mm256_loadu2_m128i(parts + k + 3, parts + k);
        x86_ints low = _mm256_mulhi_epu16(_mm256_unpacklo_epi8(zero, old),
                                         tripled(gains[k == 2], 16 * k % 24));
        x86_ints high = _mm256_mulhi_epu16(_mm256_unpackhi_epi8(zero, old),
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

/* The four bytes at each offset. Gather instructions are slower than this on many processors. */
PRIMITIVE ivec gather_words(const uint8_t *p, const int32_t *at) {
#if defined(__AVX2__)
#define WORD(i) _mm256_set1_epi32(word_at(p + at[i]))
#define TWO(i) _mm256_blend_epi32(WORD(i), WORD(i + 1), 0xaa)
#define FOUR(i) _mm256_blend_epi32(TWO(i), TWO(i + 2), 0xcc)
    return (ivec)_mm256_blend_epi32(FOUR(0), FOUR(4), 0xf0);
#undef WORD
#undef TWO
#undef FOUR
#else
    return (ivec){word_at(p + at[0]), word_at(p + at[1]), word_at(p + at[2]), word_at(p + at[3])};
#endif
}

/* The two floats at each offset. */
PRIMITIVE void gather_float_pairs(const uint8_t *p, const int32_t *at, fvec *first, fvec *second) {
#if defined(__AVX2__)
#define PAIR(i) _mm256_set1_epi64x(pair_at(p + at[i]))
#define TWO(i) _mm256_blend_epi32(PAIR(i), PAIR(i + 1), 0xcc)
    fvec a = (fvec)_mm256_blend_epi32(TWO(0), TWO(4), 0xf0);
    fvec b = (fvec)_mm256_blend_epi32(TWO(2), TWO(6), 0xf0);
    *first = _mm256_shuffle_ps(a, b, 0x88);
    *second = _mm256_shuffle_ps(a, b, 0xdd);
#undef PAIR
#undef TWO
#else
    typedef int64_t pairs __attribute__((vector_size(16)));
    fvec a = (fvec)(pairs){pair_at(p + at[0]), pair_at(p + at[1])};
    fvec b = (fvec)(pairs){pair_at(p + at[2]), pair_at(p + at[3])};
    *first = (fvec){a[0], a[2], b[0], b[2]};
    *second = (fvec){a[1], a[3], b[1], b[3]};
#endif
}

/* Four samples of `size` bytes at each of LANES / 4 offsets. */
PRIMITIVE fvec gather_pixels(const uint8_t *p, const int32_t *at, int size) {
#if defined(__AVX2__)
    if (size == 4) return _mm256_loadu2_m128((const void *)(p + at[1]), (const void *)(p + at[0]));
    __m128i both = size == 1 ? _mm_setr_epi32(word_at(p + at[0]), word_at(p + at[1]), 0, 0)
                             : _mm_set_epi64x(pair_at(p + at[1]), pair_at(p + at[0]));
    return to_floats((ivec)(size == 1 ? _mm256_cvtepu8_epi32(both) : _mm256_cvtepu16_epi32(both)));
#else
    p += at[0];
    return size == 1 ? quad_of_bytes(p) : size == 2 ? quad_of_shorts(p) : quad_of_floats(p);
#endif
}

/* Eight bytes at the offsets of lanes `pixel`, `pixel` + 4 and so on, each spread to eight int16:
 * number i is the byte that the low half of int16 i of `order` names. */
PRIMITIVE ivec gather_shuffled(const uint8_t *p, const int32_t *at, int pixel, ivec order) {
#if defined(__AVX2__)
    x86_ints bytes = _mm256_blend_epi32(_mm256_set1_epi64x(pair_at(p + at[pixel])),
                                        _mm256_set1_epi64x(pair_at(p + at[pixel + 4])), 0xf0);
    return (ivec)_mm256_shuffle_epi8(bytes, (x86_ints)order);
#else
    ivec v;
    p += at[pixel];
    EACH_LANE(i) v[i] = p[order[i] & 7] | p[order[i] >> 16 & 7] << 16;
    return v;
#endif
}

/* Lane `pixel` of each group of four, across its group. */
PRIMITIVE ivec across_quads(ivec v, int pixel) {
#if defined(__AVX2__)
    return (ivec)_mm256_permutevar_ps((fvec)v, _mm256_set1_epi32(pixel));
#else
    return splat_int(v[pixel]);
#endif
}

/* Exactly LANES pixels of three bytes, as a vector for each channel, last first if `backwards`. */
PRIMITIVE void load_byte_triples(const uint8_t *p, int backwards, fvec *channels) {
#if defined(__AVX2__)
    x86_ints bytes = _mm256_loadu2_m128i((const void *)(p + 8), (const void *)p);
    for (int c = 0; c < 3; c++) {
        ivec order = (ivec){0, 3, 6, 9, 4, 7, 10, 13} + ((backwards ? 2 - c : c) | ~0xff);
        channels[c] = to_floats((ivec)_mm256_shuffle_epi8(bytes, (x86_ints)order));
    }
#else
    ivec words = {word_at(p), word_at(p + 3), word_at(p + 6), word_at(p + 8) >> 8};
    for (int c = 0; c < 3; c++)
        channels[c] = to_floats(words >> 8 * (backwards ? 2 - c : c) & 255);
#endif
}

#if defined(__AVX2__)
/* From four bytes of each channel to four pixels. */
PRIMITIVE __m128i triple_order(int backwards) {
    return backwards ? _mm_setr_epi8(8, 4, 0, 9, 5, 1, 10, 6, 2, 11, 7, 3, 0, 0, 0, 0)
                     : _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0);
}
#endif

/* The reverse, times gains, in the first 3 * LANES bytes. Products are from 0 to 2^22, and round
 * and saturate exactly as in scale_bytes. */
PRIMITIVE ivec byte_triples(const fvec *channels, const fvec *gains, int backwards) {
#if defined(__AVX2__)
#define PRODUCT(c) \
    ((x86_ints)((ivec)_mm256_fmadd_ps(channels[c], gains[c], splat(12582912)) - 0x4b400000))
    x86_ints bytes = _mm256_packus_epi16(_mm256_packs_epi32(PRODUCT(0), PRODUCT(1)),
                                         _mm256_packs_epi32(PRODUCT(2), PRODUCT(2)));
#undef PRODUCT
    bytes = _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(triple_order(backwards)));
    return (ivec)_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
#else
    typedef uint32_t words __attribute__((vector_size(16)));
    words w = {0};
    for (int c = 0; c < 3; c++)
        w |= (words)rounded(at_most(channels[c] * gains[c], splat(255)))
             << 8 * (backwards ? 2 - c : c);
    return (ivec)(words){w[0] | w[1] << 24, w[1] >> 8 | w[2] << 16, w[2] >> 16 | w[3] << 8, 0};
#endif
}

PRIMITIVE void store_byte_triples(uint8_t *p, ivec bytes) {
#if defined(__AVX2__)
    _mm_storeu_si128((void *)p, _mm256_castsi256_si128((x86_ints)bytes));
    _mm_storel_epi64((void *)(p + 16), _mm256_extracti128_si256((x86_ints)bytes, 1));
#else
    memcpy(p, &bytes, 3 * LANES);
#endif
}

/* LANES pixels of 3 or 4 bytes from four vectors laid out as gather_shuffled leaves them. Up to
 * LANES bytes more are written. */
PRIMITIVE void store_byte_pixels(uint8_t *p, ivec a, ivec b, ivec c, ivec d, int channels) {
#if defined(__AVX2__)
    x86_ints bytes = _mm256_packus_epi16(_mm256_packs_epi32((x86_ints)a, (x86_ints)b),
                                         _mm256_packs_epi32((x86_ints)c, (x86_ints)d));
    if (channels == 3)
        bytes = _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(_mm_setr_epi8(
            0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0)));
    _mm_storeu_si128((void *)p, _mm256_castsi256_si128(bytes));
    _mm_storeu_si128((void *)(p + 4 * channels), _mm256_extracti128_si256(bytes, 1));
#else
    ivec all[] = {a, b, c, d};
    EACH_LANE(i) quad_to_bytes(p + channels * i, to_floats(all[i]));
#endif
}

#endif
