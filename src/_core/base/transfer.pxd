"""Transfer curves, between stored values in 0..1 and linear light in which diffuse white is 1.

sRGB is that of IEC 61966-2-1. PQ and HLG are those of ITU-R BT.2100, with diffuse white where
BT.2408 puts it: at 203 nits, and at 75% of the signal. HLG's light is the scene's.

Each function takes a row, and `out` may be the input. Negative values and NaN count as 0.
"""

from libc.math cimport sqrtf

from _core.base.scalar cimport clamp, exponent_of, factor_of, split_power

cdef enum Curve:
    POWER = 0
    # The codes of ITU-T H.273.
    SRGB = 13
    PQ = 16
    HLG = 18

cdef enum Gamut:
    # sRGB's, or for HDR that of BT.2020.
    USUAL = 0
    DISPLAY_P3 = 1
    ADOBE_RGB = 2
    PROPHOTO = 3

cdef enum:
    # A wide gamut with its standard curve has this code plus its own.
    GAMUT_CODES = 256

# A declaration file can name a float only as an extern that stands for its value.
cdef extern from *:
    const float VIEW_GAMMA "2.2f"
    const float PQ_PEAK "(10000.0f / 203)"
    const float PQ_M1 "(2610.0f / 16384)"
    const float PQ_M2 "(2523.0f / 32)"
    const float PQ_C1 "(107.0f / 128)"
    const float PQ_C2 "(2413.0f / 128)"
    const float PQ_C3 "(2392.0f / 128)"
    const float HLG_PEAK "3.7741181f"
    # For logarithms to base 2.
    const float HLG_A "(0.17883277f * 0.69314718f)"
    const float HLG_B "0.28466892f"
    const float HLG_C "0.55991073f"

cdef struct Transfer:
    Curve curve
    # The exponent of a POWER curve. Analysis sees the light of any other through a power of 2.2.
    float gamma
    # The linear light of a stored 1.
    float peak
    Gamut gamut


cdef inline Transfer transfer_of(float gamma) noexcept nogil:
    """`gamma` is an exponent, or minus a curve's or a gamut's code, as the C interface has it."""
    cdef Gamut gamut = <Gamut>max(<int>-gamma - GAMUT_CODES, 0)
    if gamut:
        gamma = -<int>SRGB if gamut == DISPLAY_P3 else VIEW_GAMMA if gamut == ADOBE_RGB else 1.8
    cdef Curve curve = POWER if gamma > 0 else <Curve>(<int>-gamma)
    return Transfer(curve, gamma if curve == POWER else VIEW_GAMMA,
                    PQ_PEAK if curve == PQ else HLG_PEAK if curve == HLG else 1, gamut)


cdef inline bint is_hdr(Transfer transfer) noexcept nogil:
    return transfer.peak > 1


cdef inline void to_linear(Transfer transfer, const float* stored, Py_ssize_t count,
                           float* out) noexcept nogil:
    """PQ and HLG stop at a stored 1. The others go on."""
    cdef Py_ssize_t i
    cdef float value, curved
    if transfer.curve == POWER:
        raise_row(stored, count, transfer.gamma, out)
    elif transfer.curve == SRGB:
        for i in range(count):
            value = clamp(stored[i], 0, 1e6)
            curved = _power((value + <float>0.055) * <float>(1 / 1.055), 2.4)
            out[i] = curved if value > <float>0.04045 else value * <float>(1 / 12.92)
    elif transfer.curve == PQ:
        for i in range(count):
            value = _power(clamp(stored[i], 0, 1), 1 / PQ_M2)
            out[i] = (value - PQ_C1) / (PQ_C2 - PQ_C3 * value)
        for i in range(count):
            out[i] = PQ_PEAK * _power(out[i], 1 / PQ_M1)
    else:
        for i in range(count):
            value = clamp(stored[i], 0, 1)
            curved = (_exp2((value - HLG_C) * (<float>1 / HLG_A)) + HLG_B) * (HLG_PEAK / <float>12)
            out[i] = curved if value > <float>0.5 else value * value * (HLG_PEAK / <float>3)


cdef inline void to_stored(Transfer transfer, const float* linear, Py_ssize_t count,
                           float* out) noexcept nogil:
    """PQ and HLG stop at their peak. The others go on."""
    cdef Py_ssize_t i
    cdef float value, curved
    if transfer.curve == POWER:
        raise_row(linear, count, 1 / transfer.gamma, out)
    elif transfer.curve == SRGB:
        for i in range(count):
            value = clamp(linear[i], 0, 1e15)
            curved = <float>1.055 * _power(value, <float>(1 / 2.4)) - <float>0.055
            out[i] = curved if value > <float>0.0031308 else value * <float>12.92
    elif transfer.curve == PQ:
        for i in range(count):
            value = _power(clamp(linear[i] * (<float>1 / PQ_PEAK), 0, 1), PQ_M1)
            out[i] = (PQ_C1 + PQ_C2 * value) / (<float>1 + PQ_C3 * value)
        raise_row(out, count, PQ_M2, out)
    else:
        for i in range(count):
            value = clamp(linear[i] * (<float>12 / HLG_PEAK), 0, 12)
            curved = HLG_A * _log2(value - HLG_B) + HLG_C
            out[i] = curved if value > 1 else sqrtf(value) * <float>0.5


cdef inline void raise_row(const float* values, Py_ssize_t count, float exponent,
                           float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = _power(values[i], exponent)


cdef inline void to_narrow_gamut(float* red, float* green, float* blue,
                                 Py_ssize_t count) noexcept nogil:
    """Linear light, from the primaries of BT.2020, which HDR has, to those of BT.709 and sRGB."""
    cdef Py_ssize_t i
    cdef float r, g, b
    for i in range(count):
        r, g, b = red[i], green[i], blue[i]
        red[i] = <float>1.6605 * r - <float>0.5876 * g - <float>0.0729 * b
        green[i] = <float>-0.1246 * r + <float>1.1329 * g - <float>0.0083 * b
        blue[i] = <float>-0.0182 * r - <float>0.1006 * g + <float>1.1188 * b


cdef inline void to_wide_gamut(float* red, float* green, float* blue,
                               Py_ssize_t count) noexcept nogil:
    """The exact inverse of `to_narrow_gamut`."""
    cdef Py_ssize_t i
    cdef float r, g, b
    for i in range(count):
        r, g, b = red[i], green[i], blue[i]
        red[i] = <float>0.62741040 * r + <float>0.32926539 * g + <float>0.04332421 * b
        green[i] = <float>0.06912493 * r + <float>0.91954912 * g + <float>0.01132594 * b
        blue[i] = <float>0.01642191 * r + <float>0.08804011 * g + <float>0.89553798 * b


cdef inline void to_view(Transfer transfer, float* values, Py_ssize_t count,
                         bint coloured) noexcept nogil:
    """Stored values become those of an ordinary photo with `transfer.gamma`, but not clipped.

    If `coloured`, there are `count` of red, then of green, then of blue.
    """
    if transfer.curve == POWER:
        return
    cdef Py_ssize_t total = 3 * count if coloured else count
    to_linear(transfer, values, total, values)
    if coloured and is_hdr(transfer):
        to_narrow_gamut(values, values + count, values + 2 * count, count)
    raise_row(values, total, 1 / transfer.gamma, values)


cdef inline void tone_map(Transfer transfer, float* values, Py_ssize_t count,
                          bint coloured) noexcept nogil:
    """As `to_view`, with HDR's highlights bent to stay below 1."""
    cdef float knee = 0.85, over
    cdef Py_ssize_t i
    to_view(transfer, values, count, coloured)
    if is_hdr(transfer):
        for i in range(3 * count if coloured else count):
            over = clamp(values[i] - knee, 0, 1e3)
            values[i] -= over * over / (over + (<float>1 - knee))


cdef inline float _power(float value, float exponent) noexcept nogil:
    cdef float result = _exp2(exponent * _log2(value))
    return result if value > 0 else 0


cdef inline float _log2(float value) noexcept nogil:
    """Of |value|, as exact as a float: PQ's exponent of 79 magnifies every error."""
    # The series is that of atanh.
    cdef float factor = factor_of(value)
    cdef float t = (factor - <float>1) / (factor + <float>1), square = t * t
    return exponent_of(value) + t * (<float>2.8853901 + square * (<float>0.9617967 + square * (
        <float>0.5770780 + square * <float>0.4219)))


cdef inline float _exp2(float value) noexcept nogil:
    """As exact as a float between -80 and 80, where it stops."""
    cdef float power, t
    power, t = split_power(clamp(value, -80, 80))
    return power * (<float>1 + t * (<float>0.69314718 + t * (<float>0.24022648 + t * (
        <float>0.05550332 + t * (<float>0.00961844 + t * (
            <float>0.00133989 + t * <float>0.00015353))))))
