"""The detector's second step: a larger network scores one place and centres the face in it."""

from libc.math cimport cosf, exp2f, sinf, sqrtf
from libc.stdint cimport uint8_t

from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport dot
from _core.faces.propose cimport compress_tones, to_bytes
from _core.faces.pyramid cimport Pyramid, Similarity, sample_crop, zoomed
from _core.networks.network cimport Maps, Network
from _core.networks.run cimport run_network

cdef enum:
    VERIFIER_WINDOW = 40
    VERIFIER_FACE = 28
    # Whole vectors, so that `sample_crop` has room for a window of any size.
    MAX_WINDOW = 64


cdef inline void sample_window(const Pyramid* pyramid, Similarity frame, int window, int face,
                               float* out) noexcept nogil:
    """A square centred on `frame`, in which the face is `face` samples large."""
    cdef float corner = <float>-0.5 * (window - 1) / face
    sample_crop(pyramid, zoomed(frame, <float>1 / face, corner, corner), window, window, out)


cdef inline void standard_window(const Pyramid* pyramid, Similarity frame, int window, int face,
                                 uint8_t* out) noexcept nogil:
    """The window's tones, with their mean at 128 and a deviation of up to 25."""
    cdef float[MAX_WINDOW * MAX_WINDOW] tones
    cdef int count = window * window
    sample_window(pyramid, frame, window, face, tones)
    compress_tones(tones, count)
    _centre(tones, count)
    to_bytes(tones, count, 25 / (sqrtf(dot(tones, tones, count) / count) + <float>0.02), 128, out)


cdef inline Status verify(const Network* network, const Pyramid* pyramid, Similarity* frame,
                          float* score, Scratch* scratch) noexcept nogil:
    """`score` becomes the log-odds of a face near `frame`, and `frame` moves onto it."""
    cdef uint8_t[VERIFIER_WINDOW * VERIFIER_WINDOW] window
    cdef Maps maps
    cdef int mark = scratch.used
    standard_window(pyramid, frame[0], VERIFIER_WINDOW, VERIFIER_FACE, window)
    if run_network(network, window, VERIFIER_WINDOW, VERIFIER_WINDOW, &maps, scratch) != OK:
        return OUT_OF_MEMORY
    cdef const float* out = maps.data
    scratch.used = mark
    score[0] = out[0]
    cdef Similarity moved = zoomed(frame[0], exp2f(clamp(out[3], -1, 1)), clamp(out[1], -1, 1),
                                   clamp(out[2], -1, 1))
    cdef float roll = clamp(out[4], -1, 1), c = cosf(roll), s = sinf(roll)
    frame[0] = Similarity(moved.a * c - moved.b * s, moved.a * s + moved.b * c, moved.x, moved.y)
    return OK


cdef inline void _centre(float* values, int count) noexcept nogil:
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
