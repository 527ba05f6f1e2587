/* The primitives of vector.h and shuffle.h at the processor's full width. Declared in wide.pxd.
 *
 * WIDE(name) has 16 lanes with AVX-512, and is the ordinary primitive otherwise. */
#ifndef LDISR_WIDE_H
#define LDISR_WIDE_H

#include "kernels/shuffle.h"

#if !defined(__AVX512VNNI__)
#define WIDE(name) name
#else
#define WIDE(name) name##_16

typedef wide_floats fvec_16;
typedef wide ivec_16;
typedef double dvec_16 __attribute__((vector_size(64)));
#define fvec fvec_16
#define ivec ivec_16
#define dvec dvec_16
#define NUMBERS ((ivec){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

PRIMITIVE fvec splat_16(float x) { return x - (fvec){0}; }
PRIMITIVE ivec splat_int_16(int32_t x) { return x + (ivec){0}; }
PRIMITIVE dvec splat_double_16(double x) { return x - (dvec){0}; }
PRIMITIVE fvec load_16(const void *p) { return _mm512_loadu_ps(p); }
PRIMITIVE ivec load_ints_16(const void *p) { return load_wide(p); }
PRIMITIVE dvec load_doubles_16(const void *p) { return _mm512_loadu_pd(p); }
PRIMITIVE void store_16(void *p, fvec v) { _mm512_storeu_ps(p, v); }
PRIMITIVE void store_ints_16(void *p, ivec v) { memcpy(p, &v, sizeof v); }
PRIMITIVE void store_doubles_16(void *p, dvec v) { _mm512_storeu_pd(p, v); }
PRIMITIVE fvec load_first_16(const float *p, int count) {
    return _mm512_maskz_loadu_ps((1 << count) - 1, p);
}
PRIMITIVE void store_first_16(float *p, fvec v, int count) {
    _mm512_mask_storeu_ps(p, (1 << count) - 1, v);
}

PRIMITIVE fvec to_floats_16(ivec v) { return __builtin_convertvector(v, fvec); }
PRIMITIVE ivec truncated_16(fvec v) { return __builtin_convertvector(v, ivec); }
PRIMITIVE ivec rounded_16(fvec v) { return (ivec)_mm512_cvtps_epi32(v); }
PRIMITIVE fvec float_bits_16(ivec v) { return (fvec)v; }
PRIMITIVE fvec lane_numbers_16(void) { return to_floats_16(NUMBERS); }
PRIMITIVE ivec less_16(fvec a, fvec b) { return a < b; }
PRIMITIVE ivec equal_16(fvec a, fvec b) { return a == b; }
PRIMITIVE int lane_bits_16(ivec mask) { return _mm512_movepi32_mask((__m512i)mask); }
PRIMITIVE fvec choose_16(ivec mask, fvec yes, fvec no) {
    return (fvec)((mask & (ivec)yes) | (~mask & (ivec)no));
}
PRIMITIVE fvec at_least_16(fvec v, fvec limit) { return _mm512_max_ps(v, limit); }
PRIMITIVE fvec at_most_16(fvec v, fvec limit) { return _mm512_min_ps(v, limit); }
PRIMITIVE fvec square_root_16(fvec v) { return _mm512_sqrt_ps(v); }

PRIMITIVE int all_within_16(fvec a, fvec b, fvec c, fvec d, fvec limit) {
    __m512i largest = _mm512_max_epu32(_mm512_max_epu32((__m512i)a, (__m512i)b),
                                       _mm512_max_epu32((__m512i)c, (__m512i)d));
    return !_mm512_cmpgt_epu32_mask(largest, (__m512i)limit);
}

PRIMITIVE ivec add_pair_products_16(ivec sum, ivec a, ivec b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

PRIMITIVE float lane_sum_16(fvec v) { return _mm512_reduce_add_ps(v); }

PRIMITIVE double lane_sum_ints_16(ivec v) {
    return _mm512_reduce_add_pd(_mm512_cvtepi32_pd(_mm512_castsi512_si256((__m512i)v))
                                + _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64((__m512i)v, 1)));
}

PRIMITIVE dvec lane_sums_16(const fvec *v) {
#define TWO(i) (_mm512_unpacklo_ps(v[i], v[i + 1]) + _mm512_unpackhi_ps(v[i], v[i + 1]))
#define FOUR(i) \
    (_mm512_shuffle_ps(TWO(i), TWO(i + 2), 0x44) + _mm512_shuffle_ps(TWO(i), TWO(i + 2), 0xee))
    fvec a = FOUR(0), b = FOUR(4);
#undef TWO
#undef FOUR
    a = _mm512_shuffle_f32x4(a, b, 0x44) + _mm512_shuffle_f32x4(a, b, 0xee);
    a = _mm512_shuffle_f32x4(a, a, 0x88) + _mm512_shuffle_f32x4(a, a, 0xdd);
    return _mm512_cvtps_pd(_mm512_castps512_ps256(a));
}

PRIMITIVE ivec widened_bytes_16(const uint8_t *p) {
    return (ivec)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)p));
}
PRIMITIVE fvec load_bytes_16(const uint8_t *p) { return to_floats_16(sums_of_bytes(p).part[0]); }
PRIMITIVE fvec load_shorts_16(const uint8_t *p) {
    return to_floats_16((ivec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)p)));
}

PRIMITIVE __m512i packed_bytes(ivec a, ivec b, ivec c, ivec d) {
    return _mm512_packus_epi16(_mm512_packs_epi32((__m512i)a, (__m512i)b),
                               _mm512_packs_epi32((__m512i)c, (__m512i)d));
}
/* Packing works within each 16 bytes, which leaves its words transposed. */
PRIMITIVE void store_packed(uint8_t *p, __m512i bytes) {
    ivec order = NUMBERS % 4 * 4 + NUMBERS / 4;
    _mm512_storeu_si512(p, _mm512_permutexvar_epi32((__m512i)order, bytes));
}
PRIMITIVE void store_bytes_16(uint8_t *p, fvec a, fvec b, fvec c, fvec d) {
    store_packed(p, packed_bytes(rounded_16(a), rounded_16(b), rounded_16(c), rounded_16(d)));
}
PRIMITIVE void scale_bytes_16(uint8_t *p, const uint8_t *source, fvec a, fvec b, fvec c, fvec d) {
#define PRODUCT(i, v) ((__m512i)_mm512_fnmsub_ps(load_bytes_16(source + i), v, splat_16(8388608)))
    store_packed(p, _mm512_packus_epi16(_mm512_packus_epi16(PRODUCT(0, a), PRODUCT(16, b)),
                                        _mm512_packus_epi16(PRODUCT(32, c), PRODUCT(48, d))));
#undef PRODUCT
}
PRIMITIVE void store_shorts_16(uint8_t *p, fvec a, fvec b) {
    __m512i shorts = _mm512_packus_epi32((__m512i)rounded_16(at_most_16(a, splat_16(65535))),
                                         (__m512i)rounded_16(at_most_16(b, splat_16(65535))));
    _mm512_storeu_si512(p, _mm512_permutexvar_epi64((__m512i){0, 2, 4, 6, 1, 3, 5, 7}, shorts));
}
PRIMITIVE void store_lanes_16(void *p, fvec v, int size) {
    __m512i whole = (__m512i)rounded_16(v);
    if (size == 1) _mm_storeu_si128(p, _mm512_cvtepi32_epi8(whole));
    else if (size == 2) _mm256_storeu_si256(p, _mm512_cvtepi32_epi16(whole));
    else store_16(p, v);
}

PRIMITIVE fvec repeated_16(fvec v, int times, int part) {
    return _mm512_permutexvar_ps((__m512i)((NUMBERS + 16 * part) / times), v);
}
PRIMITIVE ivec across_quads_16(ivec v, int pixel) {
    return (ivec)_mm512_permutexvar_ps((__m512i)((NUMBERS & ~3) + pixel), (fvec)v);
}
PRIMITIVE fvec without_fourths_16(fvec v) {
    return _mm512_permutexvar_ps((__m512i)(NUMBERS * 4 / 3), v);
}

/* Each quarter repeats the `size` bytes at one of four offsets, which are `step` apart. */
PRIMITIVE __m512i gather_quarters(const uint8_t *p, const int32_t *at, int step, int size) {
    __m512i v = _mm512_setzero_si512();
    UNROLLED for (int i = 0; i < 4; i++) {
        const void *tap = p + at[i * step];
        __mmask16 rest = (__mmask16)(0xffff << 4 * i);
        v = size == 4   ? _mm512_mask_set1_epi32(v, rest, word_at(tap))
            : size == 8 ? _mm512_mask_set1_epi64(v, (__mmask8)(0xff << 2 * i), pair_at(tap))
                        : _mm512_mask_broadcast_i32x4(v, rest, _mm_loadu_si128(tap));
    }
    return v;
}

PRIMITIVE ivec gather_words_16(const uint8_t *p, const int32_t *at) {
    /* Otherwise GCC keeps all the offsets for the next gather, and runs out of registers. */
    __asm__ volatile("" : "+r"(at));
    __m512i v = gather_quarters(p, at, 4, 4);
    UNROLLED for (int i = 1; i < 4; i++)
        v = _mm512_mask_blend_epi32(0x1111 << i, v, gather_quarters(p, at + i, 4, 4));
    return (ivec)v;
}
PRIMITIVE void gather_float_pairs_16(const uint8_t *p, const int32_t *at, fvec *first,
                                     fvec *second) {
    __asm__ volatile("" : "+r"(at));
#define TWO(i) (fvec)_mm512_mask_blend_epi32(0xcccc, gather_quarters(p, at + i, 4, 8), \
                                             gather_quarters(p, at + i + 1, 4, 8))
    fvec a = TWO(0), b = TWO(2);
#undef TWO
    *first = _mm512_shuffle_ps(a, b, 0x88);
    *second = _mm512_shuffle_ps(a, b, 0xdd);
}
PRIMITIVE ivec gather_shuffled_16(const uint8_t *p, const int32_t *at, int pixel, ivec order) {
    return (ivec)_mm512_shuffle_epi8(gather_quarters(p, at + pixel, 4, 8), (__m512i)order);
}
PRIMITIVE fvec gather_pixels_16(const uint8_t *p, const int32_t *at, int size) {
    __m512i v = gather_quarters(p, at, 1, 4 * size), zero = _mm512_setzero_si512();
    if (size == 1) v = _mm512_unpacklo_epi8(v, zero);
    return size == 4 ? (fvec)v : to_floats_16((ivec)_mm512_unpacklo_epi16(v, zero));
}

PRIMITIVE void load_byte_triples_16(const uint8_t *p, int backwards, fvec *channels) {
    __m512i bytes = _mm512_permutexvar_epi32((__m512i)(NUMBERS - NUMBERS / 4),
                                             _mm512_maskz_loadu_epi32(0xfff, p));
    for (int c = 0; c < 3; c++) {
        ivec order = NUMBERS % 4 * 3 + ((backwards ? 2 - c : c) | ~0xff);
        channels[c] = to_floats_16((ivec)_mm512_shuffle_epi8(bytes, (__m512i)order));
    }
}
PRIMITIVE ivec byte_triples_16(const fvec *channels, const fvec *gains, int backwards) {
#define PRODUCT(c) ((ivec)_mm512_fmadd_ps(channels[c], gains[c], splat_16(12582912)) - 0x4b400000)
    __m512i bytes = packed_bytes(PRODUCT(0), PRODUCT(1), PRODUCT(2), PRODUCT(2));
#undef PRODUCT
    return (ivec)without_fourths_16(
        (fvec)_mm512_shuffle_epi8(bytes, _mm512_broadcast_i32x4(triple_order(backwards))));
}
PRIMITIVE void store_byte_triples_16(uint8_t *p, ivec bytes) {
    _mm256_storeu_si256((void *)p, _mm512_castsi512_si256((__m512i)bytes));
    _mm_storeu_si128((void *)(p + 32), _mm512_extracti32x4_epi32((__m512i)bytes, 2));
}

PRIMITIVE void store_byte_pixels_16(uint8_t *p, ivec a, ivec b, ivec c, ivec d, int channels) {
    __m512i bytes = packed_bytes(a, b, c, d);
    if (channels == 3)
        bytes = (__m512i)without_fourths_16((fvec)_mm512_shuffle_epi8(bytes, _mm512_broadcast_i32x4(
            _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0))));
    _mm512_storeu_si512(p, bytes);
}

#undef fvec
#undef ivec
#undef dvec
#undef NUMBERS
#endif

/* Stores past the caches, which saves reading the old bytes. p is a multiple of the vector's size,
 * and end_streams must follow. */
PRIMITIVE void stream(void *p, WIDE(fvec) v) {
#if defined(__AVX512VNNI__)
    _mm512_stream_ps(p, v);
#elif defined(X86)
    X86(stream_ps)(p, v);
#else
    store(p, v);
#endif
}

PRIMITIVE void end_streams(void) {
#if defined(X86)
    _mm_sfence();
#endif
}

/* Otherwise GCC loads a vector again for each use. */
PRIMITIVE WIDE(fvec) in_register(WIDE(fvec) v) {
#if defined(X86)
    __asm__("" : "+v"(v));
#endif
    return v;
}

/* Adds rows[i] * others[j], over `count` floats from p, to totals[i * WIDE_LANES / 2 + j]. GCC
 * keeps the totals in registers only if it is told to unroll this. */
PRIMITIVE void add_all_products(WIDE(fvec) *totals, const float **rows, const float **others,
                                intptr_t p, int count) {
#define AT(row) \
    in_register(count < WIDE_LANES ? WIDE(load_first)(row + p, count) : WIDE(load)(row + p))
    WIDE(fvec) three[] = {AT(rows[0]), AT(rows[1]), AT(rows[2])};
    _Pragma("GCC unroll 8") for (int j = 0; j < WIDE_LANES / 2; j++) {
        WIDE(fvec) other = AT(others[j]);
        UNROLLED for (int i = 0; i < 3; i++) totals[i * WIDE_LANES / 2 + j] += three[i] * other;
    }
#undef AT
}

#endif
