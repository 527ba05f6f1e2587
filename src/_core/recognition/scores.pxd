"""From the evidence of each cell to a score for two faces' textures.

A small network weighs the evidence: two layers on each cell, their mean over the face, and two
more. `recipe/verifier.py` fits it to strangers who share glasses, lettering, lamps and flaws.
"""

from libc.math cimport expf
from libc.stdint cimport int8_t

from _core.base.vector cimport dot, f32x8, load8, max8, muladd8, splat8, store8
from _core.recognition.compare cimport (
    BAND_PLANES, EVIDENCE_PLANES, HIDDEN_PLANES, PEAK, RIVAL, Comparison, gather_evidence,
)
from _core.recognition.features cimport CELLS

cdef enum:
    UNITS = HIDDEN_PLANES // 2

cdef struct Verifier:
    # The first layer has a bias for each cell, by which it knows an eye from a cheek.
    float[UNITS][EVIDENCE_PLANES] first
    float[UNITS][CELLS] first_biases
    float[UNITS][UNITS] second
    float[UNITS] second_biases
    float[UNITS][UNITS] third
    float[UNITS] third_biases
    # The score is linear in the means of the second layer and in the third.
    float[2 * UNITS] last
    float last_bias
    # From the bands' mean peak to the same scale.
    float peak_scale, peak_bias

cdef struct Texture:
    # The verifier's output and the plain correlation, on one scale, and the score from both.
    float network, plain, score


cdef inline Texture weigh_texture(const Verifier* verifier, Comparison* comparison,
                                  const int8_t* other) noexcept nogil:
    cdef float* evidence = comparison.room
    cdef float* room = evidence + EVIDENCE_PLANES * CELLS
    cdef float* hidden = room + UNITS * CELLS
    cdef float[2 * UNITS] summary
    cdef float[CELLS] shares
    cdef int unit, i
    gather_evidence(comparison, other, evidence)
    for unit in range(UNITS):
        for i in range(CELLS):
            room[unit * CELLS + i] = verifier.first_biases[unit][i]
            hidden[unit * CELLS + i] = verifier.second_biases[unit]
    _add_layer(&verifier.first[0][0], evidence, EVIDENCE_PLANES, room)
    _add_layer(&verifier.second[0][0], room, UNITS, hidden)
    for i in range(CELLS):
        shares[i] = <float>1 / CELLS
    for unit in range(UNITS):
        summary[unit] = dot(hidden + unit * CELLS, shares, CELLS)
    for unit in range(UNITS):
        summary[UNITS + unit] = max(
            dot(verifier.third[unit], summary, UNITS) + verifier.third_biases[unit], 0)
    cdef float fine = dot(evidence + PEAK * CELLS, shares, CELLS)
    cdef float coarse = dot(evidence + (BAND_PLANES + PEAK) * CELLS, shares, CELLS)
    cdef float network = dot(verifier.last, summary, 2 * UNITS) + verifier.last_bias
    cdef float plain = verifier.peak_scale * (fine + (coarse - fine) / 5) + verifier.peak_bias
    # Two copies of one photo match far better than any shared pattern makes strangers match.
    cdef float copy = fine - dot(evidence + RIVAL * CELLS, shares, CELLS) - <float>0.3
    return Texture(network, plain, max(combine(network, plain), copy))


cdef inline float above_zero(float score) noexcept nogil:
    return score if score >= <float>0.1 else <float>0.1 * expf(10 * score - 1)


cdef inline float combine(float network, float plain) noexcept nogil:
    """A name takes both: the network guesses at dark faces, and correlation falls for glasses.

    Below the least threshold, 0.2, their mean gives the best order. It is bent to stay within 0
    and 0.2.
    """
    if min(network, plain) >= <float>0.2:
        return min(network, plain)
    cdef float mean = above_zero((network + plain) / 2)
    return min(mean, <float>0.1999 - <float>0.0025 / max(mean - <float>0.1, <float>0.05))


cdef inline void _add_layer(const float* weights, const float* planes, int count,
                            float* out) noexcept nogil:
    """`out` holds the biases, and gets the UNITS rectified sums of `count` planes."""
    cdef f32x8[4][3] sums
    cdef Py_ssize_t block, cell, unit, plane, u, lane
    for block in range(UNITS // 4 * (CELLS // 24)):
        unit, cell = 4 * (block % (UNITS // 4)), 24 * (block // (UNITS // 4))
        for u in range(4):
            for lane in range(3):
                sums[u][lane] = load8(out + (unit + u) * CELLS + cell + 8 * lane)
        for plane in range(count):
            for u in range(4):
                for lane in range(3):
                    sums[u][lane] = muladd8(splat8(weights[(unit + u) * count + plane]),
                                            load8(planes + plane * CELLS + cell + 8 * lane),
                                            sums[u][lane])
        for u in range(4):
            for lane in range(3):
                store8(out + (unit + u) * CELLS + cell + 8 * lane, max8(sums[u][lane], splat8(0)))
