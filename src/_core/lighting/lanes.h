/* Four floats, one colour, as a value. Declared in lanes.pxd. */
#ifndef LDISR_LANES_H
#define LDISR_LANES_H

typedef float colour4 __attribute__((vector_size(16), aligned(4), may_alias));

static inline colour4 load4(const float *p) { return *(const colour4 *)p; }
static inline void store4(float *p, colour4 a) { *(colour4 *)p = a; }
static inline colour4 add4(colour4 a, colour4 b) { return a + b; }
static inline colour4 scale4(colour4 a, float x) { return a * x; }

#endif
