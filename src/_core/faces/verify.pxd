"""The detector's second step: a larger network scores one place and centres the face in it."""

from libc.math cimport cosf, exp2f, sinf, sqrtf

from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport dot
from _core.faces.network cimport Network, Tensor, run_network
from _core.faces.propose cimport compress_tones
from _core.faces.pyramid cimport Pyramid, Similarity, sample_crop, zoomed

cdef enum:
    VERIFIER_WINDOW = 40
    VERIFIER_FACE = 28


cdef inline void sample_window(const Pyramid* pyramid, Similarity frame, int window, int face,
                               float* out) noexcept nogil:
    """A square centred on `frame`, in which the face is `face` samples large."""
    cdef float corner = <float>-0.5 * (window - 1) / face
    sample_crop(pyramid, zoomed(frame, <float>1 / face, corner, corner), window, window, out)
    compress_tones(out, window * window)


cdef inline void verifier_input(const Pyramid* pyramid, Similarity frame,
                                float* out) noexcept nogil:
    sample_window(pyramid, frame, VERIFIER_WINDOW, VERIFIER_FACE, out)
    _standardize(out, VERIFIER_WINDOW * VERIFIER_WINDOW)


cdef inline Status verify(const Network* network, const Pyramid* pyramid, Similarity* frame,
                          float* score, Scratch* scratch) noexcept nogil:
    """`score` becomes the log-odds of a face near `frame`, and `frame` moves onto it."""
    cdef float[VERIFIER_WINDOW * VERIFIER_WINDOW] window
    cdef int mark = scratch.used
    verifier_input(pyramid, frame[0], window)
    cdef const float* out = run_network(
        network, Tensor(&window[0], VERIFIER_WINDOW, VERIFIER_WINDOW, 1), scratch).data
    if scratch.failed:
        return OUT_OF_MEMORY
    scratch.used = mark
    score[0] = out[0]
    cdef Similarity moved = zoomed(frame[0], exp2f(clamp(out[3], -1, 1)), clamp(out[1], -1, 1),
                                   clamp(out[2], -1, 1))
    cdef float roll = clamp(out[4], -1, 1), c = cosf(roll), s = sinf(roll)
    frame[0] = Similarity(moved.a * c - moved.b * s, moved.a * s + moved.b * c, moved.x, moved.y)
    return OK


cdef inline void _standardize(float* values, int count) noexcept nogil:
    cdef float[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef int i, k
    for i in range(count // 8):
        for k in range(8):
            sums[k] += values[8 * i + k]
    cdef float mean = 0
    for k in range(8):
        mean += sums[k] / count
    for i in range(count):
        values[i] -= mean
    cdef float scale = 1 / (sqrtf(dot(values, values, count) / count) + <float>0.02)
    for i in range(count):
        values[i] *= scale
