"""What the portrait network reads of one person. `recipe/portraits/network.py` is its twin."""

from libc.math cimport log2f, sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy

from _core.base.image cimport Image
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.transfer cimport VIEW_GAMMA, is_hdr, raise_row
from _core.base.vector cimport dot
from _core.lighting.curves cimport larger, luma, quick_exp2, smoothstep
from _core.lighting.samples cimport eighth_power
from _core.networks.network cimport Maps, Network
from _core.networks.run cimport run_network
from _core.portraits.crop cimport (
    AREA, CELLS, INPUTS, MIDDLE, Crop, network_input, read_crop, turned_index,
)
from _core.portraits.gamut cimport narrow_runs

cdef enum:
    # The planes of the network's first output, and of its second, which has half the cells a side.
    GAIN = 0
    EDGE = 3
    MATTE = 4
    MATTE_SLOPES = 5
    NORMAL = 8
    FINE_PLANES = 11
    VISIBILITY = 0
    OPENNESS = 9
    SKIN = 10
    COARSE_PLANES = 11
    HALF = CELLS // 2

cdef struct Oval:
    # At (dx, dy) from (x, y), across · dx² + down · (dy − slope · dx)² is 1 on its rim.
    float x, y, slope, across, down

cdef struct Portrait:
    # Planes have the crop's cells and the image's axes. Colours and gains have a gamma of 2.2.
    Crop crop
    float* colours
    # What they were divided by: 1, but for an HDR face that is brighter than diffuse white.
    float white
    # Three planes of log₂ of the gain to even light, which keeps the face's mean colour.
    float* stops
    # The share of a step between pixels that is a shadow's edge.
    float* edge
    # Half the log-odds of being this person, and three planes of their slope with colour.
    float* matte
    float* matte_slopes
    float* normals
    # The share of the sky that a cell sees, its likeness to skin, and its weight in the face's
    # means, which adds up to 1.
    float* openness
    float* skin
    float* face
    # Nine coarse planes; see `shading.pxd`.
    float* visibility
    # Log₂ of the RGB gain to the right exposure and white balance.
    float[3] correction
    # The face's mean colour.
    float[3] tone
    # The eyes and the mouth, in face widths from the crop's centre. `skin` is too coarse for them.
    Oval[3] features

cdef struct Memo:
    # The network's outputs for the first input that it was given. A zeroed one is empty.
    bint filled
    uint8_t[AREA * INPUTS] input
    float[FINE_PLANES * AREA + COARSE_PLANES * HALF * HALF + 3] outputs


cdef inline float logistic(float odds) noexcept nogil:
    return <float>1 / (<float>1 + quick_exp2(<float>-1.442695 * odds))


cdef inline void to_photo_gamma(const Image* image, float* cells, Py_ssize_t count) noexcept nogil:
    """Cells keep a power curve's own gamma, and the network knows only 2.2."""
    if image.transfer.gamma != VIEW_GAMMA:
        raise_row(cells, count, image.transfer.gamma / VIEW_GAMMA, cells)


cdef inline Status analyze_portrait(const Network* network, const Image* image,
                                    const float* landmarks, Portrait* portrait, Memo* memo,
                                    Scratch* scratch) noexcept nogil:
    """The crop must be placed, and not empty. The planes stay in `scratch`. `memo` may be NULL."""
    portrait.colours = take_floats(scratch, 3 * AREA)
    if scratch.failed or read_portrait_colours(image, portrait, scratch) != OK:
        return OUT_OF_MEMORY
    return analyze_colours(network, landmarks, portrait, memo, scratch)


cdef inline Status analyze_colours(const Network* network, const float* landmarks,
                                   Portrait* portrait, Memo* memo, Scratch* scratch) noexcept nogil:
    cdef const uint8_t* upright = prepare_portrait(landmarks, portrait, scratch)
    if not upright:
        return OUT_OF_MEMORY
    cdef Maps[3] outputs
    cdef Status status = _run_or_recall(network, upright, memo, outputs, scratch)
    if status == OK:
        finish_portrait(outputs, portrait)
    return status


cdef inline Status _run_or_recall(const Network* network, const uint8_t* upright, Memo* memo,
                                  Maps* outputs, Scratch* scratch) noexcept nogil:
    cdef float* values
    if memo and memo.filled and memcmp(memo.input, upright, sizeof(memo.input)) == 0:
        values = <float*>take(scratch, sizeof(memo.outputs))
        if scratch.failed:
            return OUT_OF_MEMORY
        memcpy(values, memo.outputs, sizeof(memo.outputs))
        outputs[0] = Maps(values, FINE_PLANES, CELLS, CELLS)
        outputs[1] = Maps(values + FINE_PLANES * AREA, COARSE_PLANES, HALF, HALF)
        outputs[2] = Maps(outputs[1].data + COARSE_PLANES * HALF * HALF, 3, 1, 1)
        return OK
    cdef Status status = run_network(network, upright, CELLS, CELLS, outputs, scratch)
    if status == OK and memo and not memo.filled:
        memcpy(memo.input, upright, sizeof(memo.input))
        memcpy(memo.outputs, outputs[0].data, sizeof(memo.outputs))
        memo.filled = True
    return status


cdef inline Status read_portrait_colours(const Image* image, Portrait* portrait,
                                         Scratch* scratch) noexcept nogil:
    """Fills `colours`, and sets `white`."""
    cdef float* planes = portrait.colours
    if read_crop(image, &portrait.crop, planes, scratch) != OK:
        return OUT_OF_MEMORY
    to_photo_gamma(image, planes, 3 * AREA)
    if image.transfer.gamut:
        narrow_runs(image.transfer.gamut, planes, AREA, planes)
    portrait.white = _scale_to_white(&portrait.crop, planes) if is_hdr(image.transfer) else 1
    return OK


cdef inline const uint8_t* prepare_portrait(const float* landmarks, Portrait* portrait,
                                            Scratch* scratch) noexcept nogil:
    """The network's input, or NULL if there is no memory."""
    cdef float* planes = take_floats(scratch, 3 * AREA)
    cdef uint8_t* upright = <uint8_t*>take(scratch, AREA * INPUTS)
    if scratch.failed:
        return NULL
    portrait.openness, portrait.skin, portrait.face = planes, planes + AREA, planes + 2 * AREA
    network_input(&portrait.crop, portrait.colours, landmarks, portrait.face, upright)
    portrait.features[0] = _oval(&portrait.crop, landmarks + 2 * 36, 6)
    portrait.features[1] = _oval(&portrait.crop, landmarks + 2 * 42, 6)
    portrait.features[2] = _oval(&portrait.crop, landmarks + 2 * 48, 12)
    return upright


cdef inline Oval _oval(const Crop* crop, const float* points, int count) noexcept nogil:
    """The ellipse with the mean and covariance of an outline, and no thinner than a cell."""
    cdef float x = 0, y = 0, xx = 1e-4, xy = 0, yy = 1e-4
    cdef float[12][2] places
    cdef int i
    for i in range(count):
        places[i][0] = clamp((points[2 * i] - crop.x) / crop.size, -1, 1)
        places[i][1] = clamp((points[2 * i + 1] - crop.y) / crop.size, -1, 1)
        x, y = x + places[i][0] / count, y + places[i][1] / count
    for i in range(count):
        xx += (places[i][0] - x) ** 2 / count
        xy += (places[i][0] - x) * (places[i][1] - y) / count
        yy += (places[i][1] - y) ** 2 / count
    return Oval(x, y, xy / xx, <float>0.5 / xx, <float>0.5 / (yy - xy * xy / xx))


cdef inline void finish_portrait(const Maps* outputs, Portrait* portrait) noexcept nogil:
    """From the network's outputs, which it changes and goes on to use."""
    cdef const Crop* crop = &portrait.crop
    cdef float* fine = outputs[0].data
    cdef float* coarse = outputs[1].data
    cdef float edge
    cdef Py_ssize_t i
    if crop.quarters:
        _turn(outputs[0], crop.quarters, portrait.face)
        _turn(outputs[1], crop.quarters, portrait.face)
    portrait.stops, portrait.edge = fine + GAIN * AREA, fine + EDGE * AREA
    portrait.matte, portrait.matte_slopes = fine + MATTE * AREA, fine + MATTE_SLOPES * AREA
    portrait.normals, portrait.visibility = fine + NORMAL * AREA, coarse
    for i in range(3 * AREA):
        fine[GAIN * AREA + i] = clamp(fine[GAIN * AREA + i], -3, 3.5)
    for i in range(AREA):
        # A slight share only dulls texture.
        edge = logistic(fine[EDGE * AREA + i] - 2)
        fine[EDGE * AREA + i] = edge * smoothstep(edge, 0.15, 0.35)
    for i in range(OPENNESS * HALF * HALF, COARSE_PLANES * HALF * HALF):
        coarse[i] = logistic(coarse[i])
    enlarge_plane(coarse + OPENNESS * HALF * HALF, portrait.openness)
    enlarge_plane(coarse + SKIN * HALF * HALF, portrait.skin)
    _finish_normals(portrait.normals, crop.cosine, crop.sine)
    _weigh_face(crop, portrait.matte, portrait.skin, portrait.face)
    for i in range(3):
        portrait.correction[i] = clamp(outputs[2].data[i], -2, 3)
        portrait.tone[i] = dot(portrait.face, portrait.colours + i * AREA, AREA)
    _correct_strong_cast(portrait)


cdef inline void _correct_strong_cast(Portrait* portrait) noexcept nogil:
    """The network knows no green or purple light, but skin's red, green and blue fall in turn."""
    cdef float[3] levels
    cdef Py_ssize_t i
    for i in range(3):
        levels[i] = log2f(portrait.tone[i] + <float>0.01) + portrait.correction[i]
    cdef float share = larger(_disorder(portrait, levels, 0, -0.1),
                              _disorder(portrait, levels, 1, 0.05))
    # To skin's usual stops of red and of blue over green.
    cdef float red = share * (levels[1] - levels[0] + <float>0.35)
    cdef float blue = share * (levels[1] - levels[2] - <float>0.3)
    portrait.correction[0] += red
    portrait.correction[2] += blue
    for i in range(3):
        portrait.correction[i] -= luma(red, 0, blue)


cdef inline float _disorder(const Portrait* portrait, const float* levels, int channel,
                            float allowed) noexcept nogil:
    """How surely the next channel is above this one all over the face, even once corrected."""
    cdef const float* colours = portrait.colours + channel * AREA
    cdef float share = smoothstep(levels[channel + 1] - levels[channel] - allowed, 0, 0.25)
    cdef float in_order = 0
    cdef Py_ssize_t i
    share *= smoothstep(portrait.tone[channel + 1] / (portrait.tone[channel] + <float>0.01),
                        1.02, 1.12)
    # A coloured mask leaves some skin that is as it should be.
    for i in range(AREA if share else 0):
        in_order += portrait.face[i] if colours[i] > colours[AREA + i] else 0
    return share * smoothstep(in_order, 0.2, 0.05)


cdef inline void enlarge_plane(const float* coarse, float* out) noexcept nogil:
    double_plane(coarse, HALF, out)


cdef inline void double_plane(const float* coarse, Py_ssize_t side, float* out) noexcept nogil:
    """Bilinear, from a `side` of at most HALF to twice that."""
    cdef float[HALF + 2] row
    cdef const float* near
    cdef const float* far
    cdef Py_ssize_t x, y
    for y in range(2 * side):
        near = coarse + y // 2 * side
        far = coarse + min(max(y // 2 + (1 if y & 1 else -1), 0), side - 1) * side
        for x in range(side):
            row[x + 1] = <float>0.75 * near[x] + <float>0.25 * far[x]
        row[0], row[side + 1] = row[1], row[side]
        for x in range(side):
            out[2 * x] = <float>0.75 * row[x + 1] + <float>0.25 * row[x]
            out[2 * x + 1] = <float>0.75 * row[x + 1] + <float>0.25 * row[x + 2]
        out += 2 * side


cdef inline float _scale_to_white(const Crop* crop, float* colours) noexcept nogil:
    """Shows the face's middle no brighter than an ordinary photo can, and returns the divisor."""
    cdef float total = 0, bright_skin = 0.92
    cdef Py_ssize_t x, y, i
    for y in range(crop.down.middle - MIDDLE, crop.down.middle + MIDDLE):
        for x in range(crop.across.middle - MIDDLE, crop.across.middle + MIDDLE):
            i = y * CELLS + x
            total += eighth_power(larger(larger(colours[i], colours[AREA + i]),
                                         colours[2 * AREA + i]))
    cdef float white = larger((total / (4 * MIDDLE * MIDDLE)) ** <float>0.125 / bright_skin, 1)
    for i in range(3 * AREA):
        colours[i] *= <float>1 / white
    return white


cdef inline void _turn(Maps maps, int quarters, float* work) noexcept nogil:
    cdef Py_ssize_t side = maps.width, c, x, y
    cdef float* plane
    for c in range(maps.channels):
        plane = maps.data + c * side * side
        memcpy(work, plane, side * side * sizeof(float))
        for y in range(side):
            for x in range(side):
                plane[turned_index(quarters, side, x, y)] = work[y * side + x]


cdef inline void _finish_normals(float* normals, float cosine, float sine) noexcept nogil:
    cdef float x, y, z, scale
    cdef Py_ssize_t i
    for i in range(AREA):
        x, y, z = normals[i], normals[AREA + i], normals[2 * AREA + i]
        scale = 1 / sqrtf(x * x + y * y + z * z + <float>1e-12)
        normals[i] = (cosine * x + sine * y) * scale
        normals[AREA + i], normals[2 * AREA + i] = (cosine * y - sine * x) * scale, z * scale


cdef inline void _weigh_face(const Crop* crop, const float* matte, const float* skin,
                             float* face) noexcept nogil:
    """Skin within the face's circle. Where none shows, all that the image holds counts a little."""
    cdef float[CELLS] inside, squares, sums
    cdef float total = 0, within, square
    cdef Py_ssize_t x, y
    for x in range(CELLS):
        inside[x] = crop.across.first <= x <= crop.across.last
        squares[x], sums[x] = crop.across.places[x] ** 2, 0
    for y in range(CELLS):
        within, square = crop.down.first <= y <= crop.down.last, crop.down.places[y] ** 2
        for x in range(CELLS):
            face[y * CELLS + x] = within * inside[x] * (
                <float>1e-6 + smoothstep(squares[x] + square, 0.3, 0.16)
                * (<float>0.02 + skin[y * CELLS + x] * clamp(matte[y * CELLS + x], 0, 1)))
            sums[x] += face[y * CELLS + x]
    for x in range(CELLS):
        total += sums[x]
    for x in range(AREA):
        face[x] *= <float>1 / total
