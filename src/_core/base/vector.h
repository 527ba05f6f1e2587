/* The vector layer: arithmetic that compilers do not find by themselves. Declared in vector.pxd.
 * kernels/shuffle.h adds the ways in and out of pixels.
 *
 * Everything has a portable form. An instruction set has its own where compilers do badly. */
#ifndef LDISR_VECTOR_H
#define LDISR_VECTOR_H

#include <stdint.h>
#include <string.h>
#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__AVX2__)
#define LANES 8
#define X86(name) _mm256_##name
typedef __m256i x86_ints;
#else
#define LANES 4
#if defined(__SSE2__)
#define X86(name) _mm_##name
typedef __m128i x86_ints;
#endif
#endif

/* Only sums of bytes and kernels/wide.h use AVX-512's width. A tile of TILE_PIXELS by TILE_BLOCKS
 * sums leaves just the registers for its operands. */
#if defined(__AVX512VNNI__)
enum { WIDE_LANES = 16, TILE_PIXELS = 8, TILE_BLOCKS = 3 };
#elif defined(__AVX2__)
enum { WIDE_LANES = 8, TILE_PIXELS = 4, TILE_BLOCKS = 1 };
#elif defined(__aarch64__)
enum { WIDE_LANES = 4, TILE_PIXELS = 4, TILE_BLOCKS = 1 };
#else
enum { WIDE_LANES = 4, TILE_PIXELS = 2, TILE_BLOCKS = 1 };
#endif

/* Arm multiplies signed bytes only, so this comes off each unsigned one. */
#if defined(__aarch64__)
enum { BYTE_OFFSET = 128 };
#else
enum { BYTE_OFFSET = 0 };
#endif

/* Whether products of 16 bits cost no more than those of bytes. */
#if defined(X86) && !defined(__AVX512VNNI__)
enum { CHEAP_SHORTS = 1 };
#else
enum { CHEAP_SHORTS = 0 };
#endif

#define PRIMITIVE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 4")
#define EACH_LANE(i) for (int i = 0; i < LANES; i++)

typedef float fvec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef int16_t svec __attribute__((vector_size(4 * LANES)));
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

/* Reads only `count` floats, fewer than LANES. The other lanes are 0. */
PRIMITIVE fvec load_first(const float *p, int count) {
#if defined(__AVX2__)
    return _mm256_maskload_ps(p, (x86_ints)(truncated(lane_numbers()) < count));
#else
    return (fvec){count > 0 ? p[0] : 0, count > 1 ? p[1] : 0, count > 2 ? p[2] : 0, 0};
#endif
}

/* Changes only `count` floats, from 0 to LANES, but may rewrite the others. */
PRIMITIVE void store_first(float *p, fvec v, int count) {
    store(p, choose(truncated(lane_numbers()) < count, v, load(p)));
}

/* at_least and at_most turn NaN into the limit. lane_bits has the sign of lane i as bit i.
 * pair_products multiplies int16 halves and adds the two products in each lane. */
#if defined(X86)
PRIMITIVE fvec at_least(fvec v, fvec limit) { return X86(max_ps)(v, limit); }
PRIMITIVE fvec at_most(fvec v, fvec limit) { return X86(min_ps)(v, limit); }
PRIMITIVE fvec square_root(fvec v) { return X86(sqrt_ps)(v); }
PRIMITIVE ivec rounded(fvec v) { return (ivec)X86(cvtps_epi32)(v); }
PRIMITIVE int lane_bits(ivec mask) { return X86(movemask_ps)((fvec)mask); }
PRIMITIVE ivec pair_products(ivec a, ivec b) {
    return (ivec)X86(madd_epi16)((x86_ints)a, (x86_ints)b);
}
#else
PRIMITIVE fvec at_least(fvec v, fvec limit) { return choose(v > limit, v, limit); }
PRIMITIVE fvec at_most(fvec v, fvec limit) { return choose(v < limit, v, limit); }
PRIMITIVE fvec square_root(fvec v) { EACH_LANE(i) v[i] = __builtin_sqrtf(v[i]); return v; }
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

PRIMITIVE ivec add_pair_products(ivec sum, ivec a, ivec b) { return sum + pair_products(a, b); }
PRIMITIVE svec as_pairs(ivec v) { return (svec)v; }
PRIMITIVE void store_pairs(void *p, svec v) { memcpy(p, &v, sizeof v); }

/* 2 * LANES bytes as int16. */
PRIMITIVE ivec widened_bytes(const uint8_t *p) {
#if defined(__AVX2__)
    return (ivec)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)p));
#elif defined(X86)
    return (ivec)_mm_unpacklo_epi8(_mm_cvtsi64_si128(pair_at(p)), _mm_setzero_si128());
#else
    typedef uint8_t bytes __attribute__((vector_size(8)));
    return (ivec)__builtin_convertvector((bytes)pair_at(p), svec);
#endif
}

/* The first or the second pair of each lane's four signed bytes. */
PRIMITIVE svec pair_of_bytes(ivec four, int second) {
    typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));
    uvec two = second ? (uvec)four >> 16 : (uvec)four & 0xffff;
    return (svec)((two << 8 & 0xff00) | two << 16) >> 8;
}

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

/* The lane sums of LANES / 2 vectors. */
PRIMITIVE dvec lane_sums(const fvec *v) {
#if defined(X86)
    fvec ab = X86(unpacklo_ps)(v[0], v[1]) + X86(unpackhi_ps)(v[0], v[1]);
#endif
#if defined(__AVX2__)
    fvec cd = X86(unpacklo_ps)(v[2], v[3]) + X86(unpackhi_ps)(v[2], v[3]);
    fvec all = X86(shuffle_ps)(ab, cd, 0x44) + X86(shuffle_ps)(ab, cd, 0xee);
    return _mm256_cvtps_pd(_mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1));
#elif defined(X86)
    return _mm_cvtps_pd(ab + _mm_movehl_ps(ab, ab));
#else
    return (dvec){lane_sum(v[0]), lane_sum(v[1])};
#endif
}

/* Exact, where the sum would overflow a lane. */
PRIMITIVE double lane_sum_ints(ivec v) {
    return 65536.0 * lane_sum(to_floats(v >> 16)) + lane_sum(to_floats(v & 0xffff));
}

/* Four rows of four floats, `from` floats apart, become columns of rows that are `to` apart. */
PRIMITIVE void transpose4(const float *p, intptr_t from, float *out, intptr_t to) {
    quad v[4], w[4];
    UNROLLED for (int i = 0; i < 4; i++) memcpy(v + i, p + i * from, sizeof(quad));
    UNROLLED for (int i = 0; i < 4; i++) {
        quad a = v[i / 2], b = v[i / 2 + 2];
        w[i] = i % 2 ? (quad){a[2], b[2], a[3], b[3]} : (quad){a[0], b[0], a[1], b[1]};
    }
    UNROLLED for (int i = 0; i < 4; i++) {
        quad a = w[i / 2], b = w[i / 2 + 2];
        v[i] = i % 2 ? (quad){a[2], b[2], a[3], b[3]} : (quad){a[0], b[0], a[1], b[1]};
        memcpy(out + i * to, v + i, sizeof(quad));
    }
}

/* Eight floats, for data that has that many. Like Sums it is in parts, as GCC keeps a vector that
 * is wider than the registers in memory. */
typedef struct { fvec part[8 / LANES]; } f32x8;
typedef float loose_floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define EIGHT(value) f32x8 v; UNROLLED for (int i = 0; i < 8 / LANES; i++) v.part[i] = value; return v
PRIMITIVE f32x8 splat8(float x) { EIGHT(splat(x)); }
PRIMITIVE f32x8 load8(const float *p) { EIGHT(*(const loose_floats *)(p + i * LANES)); }
PRIMITIVE f32x8 add8(f32x8 a, f32x8 b) { EIGHT(a.part[i] + b.part[i]); }
PRIMITIVE f32x8 sub8(f32x8 a, f32x8 b) { EIGHT(a.part[i] - b.part[i]); }
PRIMITIVE f32x8 mul8(f32x8 a, f32x8 b) { EIGHT(a.part[i] * b.part[i]); }
PRIMITIVE f32x8 max8(f32x8 a, f32x8 b) { EIGHT(at_least(a.part[i], b.part[i])); }
PRIMITIVE f32x8 min8(f32x8 a, f32x8 b) { EIGHT(at_most(a.part[i], b.part[i])); }
PRIMITIVE f32x8 muladd8(f32x8 a, f32x8 b, f32x8 c) { return add8(mul8(a, b), c); }
PRIMITIVE float sum8(f32x8 a) {
    return lane_sum(LANES == 8 ? a.part[0] : a.part[0] + a.part[8 / LANES - 1]);
}
PRIMITIVE void store8(float *p, f32x8 a) {
    UNROLLED for (int i = 0; i < 8 / LANES; i++) *(loose_floats *)(p + i * LANES) = a.part[i];
}
#undef EIGHT

/* Sixteen 32-bit sums of products of bytes. Every instruction set gives the same result. */
#define EACH_PART(i) UNROLLED for (int i = 0; i < 16 / WIDE_LANES; i++)
typedef int32_t wide __attribute__((vector_size(4 * WIDE_LANES)));
typedef float wide_floats __attribute__((vector_size(4 * WIDE_LANES)));
typedef struct { wide part[16 / WIDE_LANES]; } Sums;

PRIMITIVE wide load_wide(const void *p) { wide v; memcpy(&v, p, sizeof v); return v; }

PRIMITIVE Sums load_sums(const int32_t *p) {
    Sums s;
    EACH_PART(i) s.part[i] = load_wide(p + i * WIDE_LANES);
    return s;
}

PRIMITIVE void store_sums(int32_t *p, Sums s) {
    EACH_PART(i) memcpy(p + i * WIDE_LANES, &s.part[i], sizeof(wide));
}

PRIMITIVE Sums splat_sums(int32_t x) {
    Sums s;
    EACH_PART(i) s.part[i] = x + (wide){0};
    return s;
}

PRIMITIVE Sums add_sums(Sums a, Sums b) { EACH_PART(i) a.part[i] += b.part[i]; return a; }
PRIMITIVE Sums subtract_sums(Sums a, Sums b) { EACH_PART(i) a.part[i] -= b.part[i]; return a; }
PRIMITIVE Sums multiply_sums(Sums a, Sums b) { EACH_PART(i) a.part[i] *= b.part[i]; return a; }

PRIMITIVE Sums larger_sums(Sums a, Sums b) {
    EACH_PART(i) a.part[i] ^= (a.part[i] ^ b.part[i]) & (b.part[i] > a.part[i]);
    return a;
}

PRIMITIVE Sums sums_of_bytes(const uint8_t *p) {
    Sums s;
#if defined(__AVX512VNNI__)
    s.part[0] = (wide)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)p));
#elif defined(__AVX2__)
    EACH_PART(i) s.part[i] = (wide)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(p + 8 * i)));
#elif defined(__SSE2__)
    __m128i bytes = (__m128i)load_wide(p), zero = _mm_setzero_si128();
    EACH_PART(i) {
        __m128i half = i < 2 ? _mm_unpacklo_epi8(bytes, zero) : _mm_unpackhi_epi8(bytes, zero);
        s.part[i] = (wide)(i % 2 ? _mm_unpackhi_epi16(half, zero) : _mm_unpacklo_epi16(half, zero));
    }
#elif defined(__aarch64__)
    EACH_PART(i) {
        uint16x8_t half = vmovl_u8(vld1_u8(p + i / 2 * 8));
        s.part[i] = (wide)(i % 2 ? vmovl_high_u16(half) : vmovl_u16(vget_low_u16(half)));
    }
#else
    for (int i = 0; i < 16; i++) s.part[i / 4][i % 4] = p[i];
#endif
    return s;
}

/* Adds four bytes, less `offset`, times a (16, 4) matrix. The offset is BYTE_OFFSET, or 0 for
 * bytes below 128. AVX2 sums each two neighbouring products in 16 bits, so they must fit there. */
PRIMITIVE Sums add_products(Sums s, const uint8_t *bytes, const int8_t *weights, uint8_t offset) {
    int32_t four;
    memcpy(&four, bytes, 4);
    wide x = four + (wide){0};
    EACH_PART(i) {
        wide w = load_wide(weights + 4 * WIDE_LANES * i);
#if defined(__AVX512VNNI__)
        /* With the intrinsic, GCC 12 copies every sum to another register and back. */
        __asm__("vpdpbusd %2, %1, %0" : "+v"(s.part[i]) : "v"(x), "v"(w));
#elif defined(__AVX2__)
        s.part[i] += (wide)_mm256_madd_epi16(_mm256_maddubs_epi16((__m256i)x, (__m256i)w),
                                             _mm256_set1_epi16(1));
#elif defined(__SSE2__)
        __m128i even = _mm_srai_epi16(_mm_slli_epi16((__m128i)w, 8), 8);
        __m128i odd = _mm_srai_epi16((__m128i)w, 8);
        s.part[i] += (wide)_mm_madd_epi16((__m128i)(x & 0xff00ff), even)
                   + (wide)_mm_madd_epi16(_mm_srli_epi16((__m128i)x, 8), odd);
#elif defined(__aarch64__)
        int8x16_t a = (int8x16_t)((uint8x16_t)x ^ offset), b = (int8x16_t)w;
#if defined(__ARM_FEATURE_DOTPROD)
        s.part[i] = vdotq_s32(s.part[i], a, b);
#else
        s.part[i] = vpadalq_s16(s.part[i], vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)),
                                                      vmull_high_s8(a, b)));
#endif
#else
        for (int k = 0; k < 32; k += 8) s.part[i] += (x >> k & 255) * (((w >> k & 255) ^ 128) - 128);
#endif
    }
    return s;
}

/* One rounded product and no addition, which a compiler could fuse on some processors only. */
PRIMITIVE wide_floats scaled_part(Sums s, const float *scales, int i) {
    return __builtin_convertvector(s.part[i], wide_floats)
         * (wide_floats)load_wide(scales + i * WIDE_LANES);
}

PRIMITIVE void store_scaled_floats(float *p, Sums s, const float *scales) {
    EACH_PART(i) {
        wide_floats v = scaled_part(s, scales, i);
        memcpy(p + i * WIDE_LANES, &v, sizeof v);
    }
}

/* Rounds, ties to even, and saturates. The products must be below 2^31. */
PRIMITIVE void store_scaled_bytes(uint8_t *p, Sums s, const float *scales) {
#define PART(i) scaled_part(s, scales, i)
#if defined(__AVX512VNNI__)
    __m512i v = _mm512_max_epi32(_mm512_cvtps_epi32(PART(0)), _mm512_setzero_si512());
    _mm_storeu_si128((void *)p, _mm512_cvtusepi32_epi8(v));
#elif defined(__AVX2__)
    __m256i v = _mm256_packs_epi32(_mm256_cvtps_epi32(PART(0)), _mm256_cvtps_epi32(PART(1)));
    __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));
    _mm_storeu_si128((void *)p, _mm_shuffle_epi32(bytes, 0xd8));
#elif defined(__SSE2__)
#define HALF(i) _mm_packs_epi32(_mm_cvtps_epi32(PART(i)), _mm_cvtps_epi32(PART(i + 1)))
    _mm_storeu_si128((void *)p, _mm_packus_epi16(HALF(0), HALF(2)));
#elif defined(__aarch64__)
#define HALF(i) vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(PART(i))), vcvtnq_s32_f32(PART(i + 1)))
    vst1q_u8(p, vqmovun_high_s16(vqmovun_s16(HALF(0)), HALF(2)));
#else
    for (int i = 0; i < 16; i++) {
        float v = PART(i / 4)[i % 4];
        p[i] = v < 0 ? 0 : v > 255 ? 255 : (uint8_t)__builtin_rintf(v);
    }
#endif
#undef HALF
#undef PART
}

#endif
