"""The search for new faces, cut into slices of about equal cost so that frame times are even.

Faces down to `swept_size` take SLICES frames: one for the large faces, and a strip of the frame
each for the octave below, which is most of the work. The still smaller faces that `find_faces`
seeks in a large image take one of TILES tiles with each strip.

A face cannot come where nothing changes, so a slice is cut down to what has, in all but one round
of _ROUNDS.
"""

from libc.math cimport fabsf, sqrtf

from _core.base.image cimport Image
from _core.base.plane cimport Box, Plane, sparse_view
from _core.base.scratch cimport Scratch
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.faces.find cimport (
    Detector, Faces, find_faces, find_in_region, is_known, largest_face, usual_min_size,
)
from _core.faces.pyramid cimport Similarity, scale_of
from _core.faces.search cimport ShapeModel
from _core.kernels.reduce cimport reduce_region

cdef enum:
    SLICES = 4
    # Odd, so that every tile gets its turn.
    _ROUNDS = 7
    # Cells along the longer side, and the samples along each.
    _THUMBNAIL = 40
    _SAMPLES = 3
    _TILE_COLUMNS = 6
    _TILE_ROWS = 4
    TILES = _TILE_COLUMNS * _TILE_ROWS

cdef struct Sweep:
    int slice, tile, round
    # Set after a cut, for the next call to search the whole frame.
    bint at_once
    # A thumbnail of each place as it was when last searched, for each slice and for the tiles.
    float[SLICES + 1][_THUMBNAIL * _THUMBNAIL] searched


cdef inline float swept_size(const Image* image) noexcept nogil:
    return max(sqrtf(<float>image.width * image.height) / 16, usual_min_size(image))


cdef inline Status sweep_on(Sweep* sweep, const Detector* detector, const ShapeModel* model,
                            const Image* image, float min_size, Faces* faces,
                            Scratch* scratch) noexcept nogil:
    """Adds the faces of the next slice. A `min_size` of 0 is `find_faces`'s own choice."""
    if sweep.at_once:
        return find_faces(detector, model, image, min_size, faces, scratch)
    cdef float size = min_size if min_size > 0 else swept_size(image)
    cdef float lowest = usual_min_size(image)
    cdef int part = sweep.slice
    sweep.slice, sweep.round = (part + 1) % SLICES, (sweep.round + (part == 0)) % _ROUNDS
    cdef Box region = _tile(image, part - 1, SLICES - 1, 1) if part else _tile(image, 0, 1, 1)
    cdef float least = size if part else 2 * size
    cdef float most = <float>1.9 * size if part else largest_face(image)
    if _search_changes(sweep, part, detector, model, image, region, least, most, faces,
                       scratch) != OK:
        return OUT_OF_MEMORY
    if part == 0 or min_size > 0 or size <= <float>1.1 * lowest:
        return OK
    sweep.tile = (sweep.tile + 1) % TILES
    return _search_changes(sweep, SLICES, detector, model, image,
                           _tile(image, sweep.tile, _TILE_COLUMNS, _TILE_ROWS), lowest, size, faces,
                           scratch)


cdef inline Status _search_changes(Sweep* sweep, int part, const Detector* detector,
                                   const ShapeModel* model, const Image* image, Box region,
                                   float least, float most, Faces* faces,
                                   Scratch* scratch) noexcept nogil:
    if _narrow(sweep.searched[part], image, faces, least, sweep.round == 0, &region, scratch) != OK:
        return OUT_OF_MEMORY
    if region.width < 0:
        return OK
    return find_in_region(detector, model, image, region, least, most, faces, scratch)


cdef inline Status _narrow(float* searched, const Image* image, const Faces* faces, float size,
                           bint keep, Box* region, Scratch* scratch) noexcept nogil:
    """Cuts `region` down to within `size` of what has changed, unless told to `keep` it.

    With no change its width becomes negative.
    """
    cdef int step = (max(image.width, image.height) - 1) // (_THUMBNAIL * _SAMPLES) + 1
    cdef int mark = scratch.used, x, y
    cdef Image sparse = sparse_view(image, step)
    cdef Plane plane
    if reduce_region(&sparse, Box(region.x / step, region.y / step, region.width / step,
                                  region.height / step), _SAMPLES, 1, &plane, scratch) != OK:
        return OUT_OF_MEMORY
    cdef float cell = step * _SAMPLES, left = 1e9, top = 1e9, right = -1e9, bottom = -1e9, now
    cdef Similarity place = Similarity(0, 0, 0, 0)
    cdef float* before
    for y in range(plane.height):
        before = searched + (plane.top // _SAMPLES + y) * _THUMBNAIL + plane.left // _SAMPLES
        for x in range(plane.width):
            now = plane.data[y * plane.width + x]
            if fabsf(now - before[x]) < <float>0.015 + <float>0.04 * now:
                continue
            place.x = plane.left * step + (x + <float>0.5) * cell
            place.y = plane.top * step + (y + <float>0.5) * cell
            # A known face's place is still to be searched, should it be lost.
            if is_known(faces, place):
                before[x] = -1
                continue
            before[x] = now
            left, right = min(left, place.x), max(right, place.x)
            top, bottom = min(top, place.y), max(bottom, place.y)
    scratch.used = mark
    if keep or size < <float>1.5 * cell:
        return OK
    left, right = max(left - size, region.x), min(right + size, region.x + region.width)
    top, bottom = max(top - size, region.y), min(bottom + size, region.y + region.height)
    region[0] = Box(left, top, right - left if top <= bottom else -1, bottom - top)
    return OK


cdef inline Status search_around(const Detector* detector, const ShapeModel* model,
                                 const Image* image, Similarity frame, Faces* faces,
                                 Scratch* scratch) noexcept nogil:
    """Adds the faces of about the size of `frame` that are within that size of it."""
    cdef float size = scale_of(frame)
    cdef float left = max(frame.x - size, <float>0), top = max(frame.y - size, <float>0)
    cdef float right = min(frame.x + size, <float>image.width - 1)
    cdef float bottom = min(frame.y + size, <float>image.height - 1)
    if not (left <= right and top <= bottom):
        return OK
    return find_in_region(detector, model, image, Box(left, top, right - left, bottom - top),
                          <float>0.7 * size, <float>1.3 * size, faces, scratch)


cdef inline Box _tile(const Image* image, int index, int columns, int rows) noexcept nogil:
    """The columns divide the frame's longer side."""
    cdef int column = index % columns, row = index // columns
    if image.height > image.width:
        column, row, columns, rows = row, column, rows, columns
    cdef float width = <float>(image.width - 1) / columns, height = <float>(image.height - 1) / rows
    return Box(column * width, row * height, width, height)
