"""Landmarks from a box, or from where the face was a moment ago.

The landmark network finds the points of any face, also in profile or behind a mask. The Active
Shape Model then refines those of a face that it sees clearly. A model without the network has only
its own search, from the coarsest stage.
"""

from libc.math cimport cosf, fabsf, hypotf, sinf, sqrtf
from libc.string cimport memcpy, memset

from _core.base.image cimport Image
from _core.base.plane cimport Box
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.faces.locate cimport MAX_LOCATED, Hidden, hide, is_hidden, locate, score_in_mirror
from _core.faces.pyramid cimport Similarity, scale_of
from _core.faces.search cimport (
    ShapeModel, Surroundings, confidence_of, head_frame, keep_in_view, place_shape, search,
)

cdef enum:
    # The last stages are also trained on starts near the truth.
    _FINE_STAGES = 3
    _STARTS = 9
    _LOOKS = 3

cdef struct Fit:
    float confidence
    # The log-odds of a face, which unlike `confidence` do not fall with what is hidden.
    float evidence
    Hidden hidden


cdef inline Status fit_in_box(const ShapeModel* model, const Image* image, Box box, float* points,
                              Fit* best, Scratch* scratch) noexcept nogil:
    """Starts in the middle of what detectors mean by a box, then elsewhere until a fit is sure."""
    cdef float[_STARTS] sizes = [0.9, 0.6, 0.85, 0.85, 1.2, 0.42, 0.9, 0.9, 0.9]
    cdef float[_STARTS] rolls = [0, 0, 0.55, -0.55, 0, 0, 1.5708, -1.5708, 3.1416]
    cdef int i, length = 2 * model.point_count, mark = scratch.used
    cdef float* trial = take_floats(scratch, length)
    cdef float size
    cdef Fit fit
    cdef Similarity frame
    if scratch.failed:
        return OUT_OF_MEMORY
    for i in range(_STARTS):
        size = sizes[i] * sqrtf(box.width * box.height)
        place_shape(model.mean_shape, model.point_count,
                    Similarity(size * cosf(rolls[i]), size * sinf(rolls[i]), box.x + box.width / 2,
                               box.y + <float>0.52 * box.height), trial)
        if fit_near(model, image, True, trial, &fit, scratch) != OK:
            return OUT_OF_MEMORY
        # A neighbour's face is no answer, however well it fits.
        frame = head_frame(model, trial)
        if not (0 < frame.x - box.x < box.width and 0 < frame.y - box.y < box.height):
            fit.confidence, fit.evidence = 0, -30
        # Few faces lie on their side, so such a fit must be the better by far.
        if i == 0 or fit.evidence > best.evidence + 4 * (fabsf(rolls[i]) > 1):
            best[0] = fit
            memcpy(points, trial, length * sizeof(float))
        if best.evidence > 2:
            break
    scratch.used = mark
    return OK


cdef inline Status fit_near(const ShapeModel* model, const Image* image, bint rough, float* points,
                            Fit* fit, Scratch* scratch) noexcept nogil:
    """Refines `points` in place. They may be a tenth of the face's size off, or if `rough` a
    quarter."""
    cdef int fine_stage = max(model.stage_count - _FINE_STAGES, 0)
    cdef Surroundings view
    cdef Status status
    view.mark, view.reach = scratch.used, 0
    if model.locator.operation_count:
        status = _locate_and_refine(model, image, &view, fine_stage, points, fit, scratch)
    else:
        memset(fit, 0, sizeof(Fit))
        status = search(model, image, &view, 0 if rough else fine_stage, points, &fit.evidence,
                        scratch)
        fit.confidence = confidence_of(fit.evidence)
    scratch.used = view.mark
    return status


cdef inline Status _locate_and_refine(const ShapeModel* model, const Image* image,
                                      Surroundings* view, int stage, float* points, Fit* fit,
                                      Scratch* scratch) noexcept nogil:
    cdef float[2 * MAX_LOCATED] refined
    cdef Similarity start, frame = head_frame(model, points)
    cdef float score = 0, odds = -30, distance = 0, share
    cdef int i, count = model.point_count, hidden = 0
    for _ in range(_LOOKS):
        start = frame
        if (keep_in_view(model, image, start, stage, view, scratch) != OK
                or locate(model, &view.pyramid, start, points, &score, &fit.hidden, scratch) != OK):
            return OUT_OF_MEMORY
        frame = head_frame(model, points)
        if score < -4 or _change(start, frame) < <float>0.05:
            break
    if -3 < score < 4 and score_in_mirror(model, &view.pyramid, frame, &score, scratch) != OK:
        return OUT_OF_MEMORY
    memcpy(refined, points, 2 * count * sizeof(float))
    for _ in range(2 if score > -2 else 0):
        if search(model, image, view, stage, refined, &odds, scratch) != OK:
            return OUT_OF_MEMORY
        distance = _distance(points, refined, count) / scale_of(frame)
        # A search that had far to go, or is unsure, may have stopped short.
        if odds < 0 or (odds > 4 and distance < <float>0.03):
            break
    for i in range(count):
        if -0.5 < refined[2 * i] < image.width and -0.5 < refined[2 * i + 1] < image.height:
            hidden += is_hidden(fit.hidden.bits, i)
        else:
            hide(&fit.hidden, i)
    # The shape model has not learnt to doubt a mask or a profile.
    odds -= <float>0.3 * max(hidden - 6, 0)
    # Without a step, which would show in video.
    share = <float>0.9 * confidence_of(odds + 3) * clamp(3 - 25 * distance, 0, 1)
    for i in range(2 * count):
        points[i] += share * (refined[i] - points[i])
    fit.evidence = score + <float>0.5 * max(odds, <float>0)
    # Only a face that both see clearly gets above 0.8: enough to learn who it is.
    fit.confidence = confidence_of(max(min(score, <float>1.4), min(odds, 2 * score)))
    return OK


cdef inline float _change(Similarity start, Similarity frame) noexcept nogil:
    """About how far a face's points move from one frame to the other, in its size."""
    return (hypotf(frame.x - start.x, frame.y - start.y)
            + hypotf(frame.a - start.a, frame.b - start.b) / 3) / scale_of(start)


cdef inline float _distance(const float* points, const float* others, int count) noexcept nogil:
    cdef float total = 0, x, y
    cdef int i
    for i in range(count):
        x, y = others[2 * i] - points[2 * i], others[2 * i + 1] - points[2 * i + 1]
        total += sqrtf(x * x + y * y)
    return total / count
