/* Vector arithmetic that compilers do not find by themselves. Declared in vector.pxd. */
#ifndef LDISR_VECTOR_H
#define LDISR_VECTOR_H

#include <stdint.h>
#include <string.h>
#if defined(__AVX2__)
#include <immintrin.h>
#endif

static inline int cpu_has_avx2(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return 0;
#endif
}

#if defined(__AVX2__)
typedef __m256 f32x8;
static inline f32x8 splat8(float x) { return _mm256_set1_ps(x); }
static inline f32x8 add8(f32x8 a, f32x8 b) { return a + b; }
static inline f32x8 sub8(f32x8 a, f32x8 b) { return a - b; }
static inline f32x8 mul8(f32x8 a, f32x8 b) { return a * b; }
static inline f32x8 max8(f32x8 a, f32x8 b) { return _mm256_max_ps(a, b); }
static inline f32x8 load8(const float *p) { return _mm256_loadu_ps(p); }
static inline void store8(float *p, f32x8 a) { _mm256_storeu_ps(p, a); }
#else
/* Two halves, as GCC keeps a vector wider than the registers in memory. */
typedef float f32x4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef struct { f32x4 low, high; } f32x8;
static inline f32x4 max4(f32x4 a, f32x4 b) {
    __typeof__(a > b) larger = a > b;
    return (f32x4)((larger & (__typeof__(larger))a) | (~larger & (__typeof__(larger))b));
}
static inline f32x8 splat8(float x) { return (f32x8){{x, x, x, x}, {x, x, x, x}}; }
static inline f32x8 add8(f32x8 a, f32x8 b) { return (f32x8){a.low + b.low, a.high + b.high}; }
static inline f32x8 sub8(f32x8 a, f32x8 b) { return (f32x8){a.low - b.low, a.high - b.high}; }
static inline f32x8 mul8(f32x8 a, f32x8 b) { return (f32x8){a.low * b.low, a.high * b.high}; }
static inline f32x8 max8(f32x8 a, f32x8 b) {
    return (f32x8){max4(a.low, b.low), max4(a.high, b.high)};
}
static inline f32x8 load8(const float *p) {
    return (f32x8){*(const f32x4 *)p, *(const f32x4 *)(p + 4)};
}
static inline void store8(float *p, f32x8 a) {
    *(f32x4 *)p = a.low;
    *(f32x4 *)(p + 4) = a.high;
}
#endif

static inline f32x8 muladd8(f32x8 a, f32x8 b, f32x8 c) { return add8(mul8(a, b), c); }

static inline float sum8(f32x8 a) {
    float x[8];
    store8(x, a);
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

/* Dot products of `count` bytes (a multiple of 32) in 0..127 with four consecutive signed rows. */
static inline void dot_bytes4(const uint8_t *x, const int8_t *rows, int count, int32_t *out) {
#if defined(__AVX2__)
    __m256i sum[4] = {{0}}, ones = _mm256_set1_epi16(1);
    for (int i = 0; i < count; i += 32) {
        __m256i values = _mm256_loadu_si256((const __m256i *)(x + i));
        for (int r = 0; r < 4; r++) {
            __m256i row = _mm256_loadu_si256((const __m256i *)(rows + r * count + i));
            sum[r] = _mm256_add_epi32(
                sum[r], _mm256_madd_epi16(_mm256_maddubs_epi16(values, row), ones));
        }
    }
    __m256i all = _mm256_hadd_epi32(_mm256_hadd_epi32(sum[0], sum[1]),
                                    _mm256_hadd_epi32(sum[2], sum[3]));
    _mm_storeu_si128((__m128i *)out,
                     _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
#else
    int32_t sum[4] = {0};
    for (int i = 0; i < count; i++)
        for (int r = 0; r < 4; r++)
            sum[r] += (int16_t)x[i] * (int16_t)rows[r * count + i];
    memcpy(out, sum, sizeof sum);
#endif
}

#endif
