/* Moving pixels in and out of vectors as wide as the registers. Declared in shuffle.pxd.
 *
 * Everything has a portable form, which Arm uses. x86 has its own where compilers do badly. */
#ifndef LDISR_SHUFFLE_H
#define LDISR_SHUFFLE_H

#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
#define LANES 8
#define FAST_BYTE_SHUFFLE 1
#define X86(name) _mm256_##name
typedef __m256i x86_ints;
#else
#define LANES 4
#define FAST_BYTE_SHUFFLE 0
#if defined(__SSE2__)
#include <emmintrin.h>
#define X86(name) _mm_##name
typedef __m128i x86_ints;
#endif
#endif

#define PRIMITIVE static inline __attribute__((always_inline))
#define EACH_LANE(i) for (int i = 0; i < LANES; i++)

typedef float fvec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef double dvec __attribute__((vector_size(4 * LANES)));
/* One pixel's channels. */
typedef float quad __attribute__((vector_size(16)));

PRIMITIVE fvec splat(float x) { return x - (fvec){0}; }
PRIMITIVE ivec splat_int(int32_t x) { return x + (ivec){0}; }
PRIMITIVE fvec load(const void *p) { fvec v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE ivec load_ints(const void *p) { return (ivec)load(p); }
PRIMITIVE void store(void *p, fvec v) { memcpy(p, &v, sizeof v); }
PRIMITIVE void store_ints(void *p, ivec v) { memcpy(p, &v, sizeof v); }
PRIMITIVE dvec splat_double(double x) { return x - (dvec){0}; }
PRIMITIVE dvec load_doubles(const void *p) { dvec v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE void store_doubles(void *p, dvec v) { memcpy(p, &v, sizeof v); }
PRIMITIVE fvec to_floats(ivec v) { return __builtin_convertvector(v, fvec); }
PRIMITIVE ivec truncated(fvec v) { return __builtin_convertvector(v, ivec); }
PRIMITIVE fvec float_bits(ivec v) { return (fvec)v; }
PRIMITIVE ivec less(fvec a, fvec b) { return a < b; }
PRIMITIVE ivec equal(fvec a, fvec b) { return a == b; }
PRIMITIVE ivec greater_ints(ivec a, ivec b) { return a > b; }
PRIMITIVE int32_t word_at(const uint8_t *p) { int32_t w; memcpy(&w, p, 4); return w; }
PRIMITIVE int64_t pair_at(const uint8_t *p) { int64_t w; memcpy(&w, p, 8); return w; }

PRIMITIVE fvec lane_numbers(void) {
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load(numbers);
}

PRIMITIVE fvec choose(ivec mask, fvec yes, fvec no) {
#if defined(__AVX2__)
    return _mm256_blendv_ps(no, yes, (fvec)mask);
#else
    return (fvec)((mask & (ivec)yes) | (~mask & (ivec)no));
#endif
}

/* at_least and at_most turn NaN into the limit. lane_bits has the sign of lane i as bit i.
 * pair_products multiplies int16 halves and adds the two products in each lane. */
#if defined(X86)
PRIMITIVE fvec at_least(fvec v, fvec limit) { return X86(max_ps)(v, limit); }
PRIMITIVE fvec at_most(fvec v, fvec limit) { return X86(min_ps)(v, limit); }
PRIMITIVE ivec rounded(fvec v) { return (ivec)X86(cvtps_epi32)(v); }
PRIMITIVE int lane_bits(ivec mask) { return X86(movemask_ps)((fvec)mask); }
PRIMITIVE ivec pair_products(ivec a, ivec b) {
    return (ivec)X86(madd_epi16)((x86_ints)a, (x86_ints)b);
}
#else
PRIMITIVE fvec at_least(fvec v, fvec limit) { return choose(v > limit, v, limit); }
PRIMITIVE fvec at_most(fvec v, fvec limit) { return choose(v < limit, v, limit); }
/* For magnitudes below 2^22: the sum's last bits are the rounded value. */
PRIMITIVE ivec rounded(fvec v) { return (ivec)(v + 12582912.0f) - 0x4b400000; }
PRIMITIVE int lane_bits(ivec mask) {
    mask >>= 31;
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
}
PRIMITIVE ivec low_halves(ivec v) { return ((v & 0xffff) ^ 0x8000) - 0x8000; }
PRIMITIVE ivec pair_products(ivec a, ivec b) {
    return low_halves(a) * low_halves(b) + (a >> 16) * (b >> 16);
}
#endif

/* True only if every lane is a number from +0 to `limit`. It may be false near the limit. */
PRIMITIVE int all_within(fvec a, fvec b, fvec c, fvec d, fvec limit) {
#if defined(__AVX2__)
    /* Read as unsigned, negatives and NaN are larger than any positive number. */
    x86_ints largest = _mm256_max_epu32(_mm256_max_epu32((x86_ints)a, (x86_ints)b),
                                        _mm256_max_epu32((x86_ints)c, (x86_ints)d));
    return !lane_bits((ivec)largest | ((ivec)largest > (ivec)limit));
#else
    return !lane_bits((ivec)a | (ivec)b | (ivec)c | (ivec)d | ~((a + b) + (c + d) <= limit));
#endif
}

PRIMITIVE void prefetch(const void *p, intptr_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)p + ahead));
}

PRIMITIVE int lowest_bit(int bits) { return __builtin_ctz(bits); }

PRIMITIVE float lane_sum(fvec v) {
#if defined(__AVX2__)
    quad q = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
#else
    quad q = v;
#endif
    q += (quad){q[2], q[3], q[2], q[3]};
    return q[0] + q[1];
}

/* Adds the lane sums of a, b, c and d to four doubles. */
PRIMITIVE void add_lane_sums(double *sums, fvec a, fvec b, fvec c, fvec d) {
#if defined(X86)
    fvec ab = X86(unpacklo_ps)(a, b) + X86(unpackhi_ps)(a, b);
    fvec cd = X86(unpacklo_ps)(c, d) + X86(unpackhi_ps)(c, d);
    fvec v = X86(shuffle_ps)(ab, cd, 0x44) + X86(shuffle_ps)(ab, cd, 0xee);
#else
    fvec v = {lane_sum(a), lane_sum(b), lane_sum(c), lane_sum(d)};
#endif
#if defined(__AVX2__)
    quad q = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    _mm256_storeu_pd(sums, _mm256_loadu_pd(sums) + _mm256_cvtps_pd(q));
#else
    EACH_LANE(i) sums[i] += v[i];
#endif
}

/* Exact, where the sum would overflow a lane. */
PRIMITIVE double lane_sum_ints(ivec v) {
    return 65536.0 * lane_sum(to_floats(v >> 16)) + lane_sum(to_floats(v & 0xffff));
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

/* LANES samples as floats; 2 * LANES bytes as int16. */
#if defined(__AVX2__)
PRIMITIVE fvec load_bytes(const uint8_t *p) {
    return to_floats((ivec)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)p)));
}
PRIMITIVE fvec load_shorts(const uint8_t *p) {
    return to_floats((ivec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)p)));
}
PRIMITIVE ivec widened_bytes(const uint8_t *p) {
    return (ivec)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)p));
}
#else
#define load_bytes quad_of_bytes
#define load_shorts quad_of_shorts
PRIMITIVE ivec widened_bytes(const uint8_t *p) {
#if defined(X86)
    return (ivec)_mm_unpacklo_epi8(_mm_cvtsi64_si128(pair_at(p)), _mm_setzero_si128());
#else
    typedef uint8_t bytes __attribute__((vector_size(8)));
    typedef int16_t shorts __attribute__((vector_size(16)));
    return (ivec)__builtin_convertvector((bytes)pair_at(p), shorts);
#endif
}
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

/* Vector number `part` of v's lanes, each repeated `times` times. Both are constants. */
PRIMITIVE fvec repeated(fvec v, int times, int part) {
    int at = part * LANES;
#if defined(__AVX2__)
    return _mm256_permutevar8x32_ps(v, (x86_ints)(((ivec){0, 1, 2, 3, 4, 5, 6, 7} + at) / times));
#else
    return (fvec){v[at / times], v[(at + 1) / times], v[(at + 2) / times], v[(at + 3) / times]};
#endif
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

/* LANES pixels of 3 or 4 bytes from four vectors laid out as gather_shuffled leaves them. Up to
 * four bytes more are written. */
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
