"""The Active Shape Model's search.

Each stage aligns the image to the current shape and describes it around some of the points, the
anchors. A small expert per anchor reads its patch; a shared layer pools the experts and moves the
shape along the modes of the point distribution model. Stages run from coarse to fine. One more
stage of the same kind, the scorer, moves nothing and says whether the result is a face well fitted.
"""

from libc.math cimport expf, fabsf, hypotf
from libc.stdint cimport int32_t, int8_t, uint8_t
from libc.string cimport memset

from _core.base.image cimport Image
from _core.base.plane cimport Box, bounding_box
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport LANES, add_dense32, add_scaled, dot
from _core.faces.descriptor cimport (
    DESCRIPTOR_SIZE, MAX_CROP_SIDE, PATCH_RADIUS, Orientations, describe, sum_orientations,
)
from _core.faces.pyramid cimport Pyramid, Similarity, build_pyramid, sample_crop, scale_of, zoomed
from _core.networks.network cimport Network

cdef enum:
    EXPERT_UNITS = 32
    POOLED_UNITS = 128
    MAX_ANCHORS = 128

cdef struct Stage:
    int face_size, anchor_count, mode_count

cdef struct ShapeModel:
    # The arrays of `model.shape.ShapeModel`. `stage_count` leaves out the scorer, which is last.
    int point_count, mode_count, stage_count
    # The mean shape's centroid, and how far from the face's centre a shape is likely to reach.
    float centre_x, centre_y, radius
    const float* mean_shape
    const float* modes
    const float* pose_solver
    const int* anchors
    const Stage* stages
    const int8_t* expert_weights
    const float* expert_scales
    const float* expert_biases
    const int8_t* pooling_weights
    const float* pooling_scales
    const float* pooling_biases
    const float* output_weights
    const float* output_biases
    const float* retention
    # With no operations if the model has none.
    Network locator

cdef struct Surroundings:
    # What lies within `reach` sizes of the face at `start`; nothing yet if that is 0. The pyramid
    # is all of the scratch from `mark` on.
    Pyramid pyramid
    Similarity start
    float reach
    int mark


cdef inline Similarity face_frame(const ShapeModel* model, const float* points) noexcept nogil:
    """The similarity that brings the mean shape onto `points`: the face's centre, size and roll."""
    return frame_onto(model.mean_shape, model.centre_x, model.centre_y, points, model.point_count)


cdef inline Similarity head_frame(const ShapeModel* model, const float* points) noexcept nogil:
    """`face_frame`, at a size that does not shrink as the face narrows towards its profile."""
    cdef Similarity frame = face_frame(model, points)
    cdef float x = 0, y = 0, norm = 0, v
    cdef int i
    for i in range(model.point_count):
        v = model.mean_shape[2 * i + 1] - model.centre_y
        x += v * (points[2 * i] - points[0])
        y += v * (points[2 * i + 1] - points[1])
        norm += v * v
    return zoomed(frame, clamp(<float>0.95 * hypotf(x, y) / (norm * scale_of(frame)), 1, 2), 0, 0)


cdef inline Similarity frame_onto(const float* shape, float centre_x, float centre_y,
                                  const float* points, int count) noexcept nogil:
    """Procrustes's alignment of a `shape` with that centroid."""
    cdef float a = 0, b = 0, x = 0, y = 0, norm = 0, u, v, p, q
    cdef int i
    for i in range(count):
        u, v = shape[2 * i] - centre_x, shape[2 * i + 1] - centre_y
        p, q = points[2 * i] - points[0], points[2 * i + 1] - points[1]
        a += u * p + v * q
        b += u * q - v * p
        x += p
        y += q
        norm += u * u + v * v
    return zoomed(Similarity(a / norm, b / norm, points[0] + x / count, points[1] + y / count), 1,
                  -centre_x, -centre_y)


cdef inline void place_shape(const float* shape, int count, Similarity frame,
                             float* points) noexcept nogil:
    cdef int i
    cdef Similarity at
    for i in range(count):
        at = zoomed(frame, 1, shape[2 * i], shape[2 * i + 1])
        points[2 * i], points[2 * i + 1] = at.x, at.y


cdef inline void shape_in_frame(const float* points, int count, Similarity frame,
                                float* shape) noexcept nogil:
    """The inverse of `place_shape`. Whatever comes in, the result is finite."""
    cdef float area = frame.a * frame.a + frame.b * frame.b, x, y
    cdef int i
    for i in range(count):
        x, y = points[2 * i] - frame.x, points[2 * i + 1] - frame.y
        shape[2 * i] = clamp((frame.a * x + frame.b * y) / area, -4, 4)
        shape[2 * i + 1] = clamp((frame.a * y - frame.b * x) / area, -4, 4)


cdef inline Status keep_in_view(const ShapeModel* model, const Image* image, Similarity frame,
                                int stage, Surroundings* view, Scratch* scratch) noexcept nogil:
    """Makes `view` hold all that a search from `frame` and `stage` on is likely to look at."""
    if view.reach and not _strayed(view.start, frame, model.radius, view.reach):
        return OK
    cdef float size = scale_of(frame), coarsest = model.stages[stage].face_size
    scratch.used, view.start = view.mark, frame
    view.reach = model.radius + PATCH_RADIUS / coarsest
    cdef float reach = view.reach * size
    return build_pyramid(image, Box(frame.x - reach, frame.y - reach, 2 * reach, 2 * reach),
                         size / model.stages[model.stage_count - 1].face_size, size / coarsest,
                         &view.pyramid, scratch)


cdef inline Status describe_shape(const ShapeModel* model, Stage stage, const Pyramid* pyramid,
                                  const float* points, Similarity frame, float* shape,
                                  uint8_t* descriptors, Scratch* scratch) noexcept nogil:
    """`shape` becomes `points` within `frame`; `descriptors` is (anchors, DESCRIPTOR_SIZE)."""
    cdef float[2 * MAX_ANCHORS] anchors
    cdef int i, mark = scratch.used
    shape_in_frame(points, model.point_count, frame, shape)
    for i in range(stage.anchor_count):
        anchors[2 * i] = shape[2 * model.anchors[i]] * stage.face_size
        anchors[2 * i + 1] = shape[2 * model.anchors[i] + 1] * stage.face_size

    cdef Box box = bounding_box(anchors, stage.anchor_count)
    cdef Orientations table
    table.width = min(<int>box.width + 2 * PATCH_RADIUS + 3, MAX_CROP_SIDE)
    table.height = min(<int>box.height + 2 * PATCH_RADIUS + 3, MAX_CROP_SIDE)
    table.sums = take_floats(scratch, 8 * (table.width + 1) * (table.height + 1))
    cdef float* crop = take_floats(scratch, (table.width + 2) * (table.height + 2) + LANES)
    if scratch.failed:
        return OUT_OF_MEMORY
    cdef float left = box.x - PATCH_RADIUS, top = box.y - PATCH_RADIUS
    cdef float step = <float>1 / stage.face_size
    sample_crop(pyramid, zoomed(frame, step, (left - 1) * step, (top - 1) * step),
                table.width + 2, table.height + 2, crop)
    sum_orientations(crop, &table)
    for i in range(stage.anchor_count):
        describe(&table, anchors[2 * i] - left, anchors[2 * i + 1] - top,
                 descriptors + i * DESCRIPTOR_SIZE)
    scratch.used = mark
    return OK


cdef inline void _pool_experts(const ShapeModel* model, int stage, const uint8_t* descriptors,
                               float* pooled) noexcept nogil:
    cdef Py_ssize_t expert = 0, i, k
    cdef int32_t[EXPERT_UNITS] sums
    cdef int32_t[POOLED_UNITS] totals
    cdef uint8_t[MAX_ANCHORS * EXPERT_UNITS] features
    for i in range(stage):
        expert += model.stages[i].anchor_count
    cdef const float* scales = model.expert_scales + expert * EXPERT_UNITS
    cdef const float* biases = model.expert_biases + expert * EXPERT_UNITS
    for i in range(model.stages[stage].anchor_count):
        memset(sums, 0, sizeof(sums))
        add_dense32(descriptors + i * DESCRIPTOR_SIZE,
                    model.expert_weights + (expert + i) * DESCRIPTOR_SIZE * EXPERT_UNITS,
                    DESCRIPTOR_SIZE, sums)
        for k in range(EXPERT_UNITS):
            features[i * EXPERT_UNITS + k] = <uint8_t><int>clamp(
                sums[k] * scales[k] + biases[k] + <float>0.5, 0, 127)
        scales += EXPERT_UNITS
        biases += EXPERT_UNITS
    memset(totals, 0, sizeof(totals))
    cdef const int8_t* weights = model.pooling_weights + expert * EXPERT_UNITS * POOLED_UNITS
    for i in range(model.stages[stage].anchor_count):
        for k in range(POOLED_UNITS // 32):
            add_dense32(features + i * EXPERT_UNITS, weights, EXPERT_UNITS, totals + 32 * k)
            weights += 32 * EXPERT_UNITS
    scales = model.pooling_scales + stage * POOLED_UNITS
    biases = model.pooling_biases + stage * POOLED_UNITS
    for k in range(POOLED_UNITS):
        pooled[k] = totals[k] * scales[k] + biases[k]
    # Half of the units stay linear, as most of a small correction is.
    for k in range(POOLED_UNITS // 2):
        pooled[k] = max(pooled[k], <float>0)


cdef inline float _output(const ShapeModel* model, int stage, int mode,
                          const float* pooled) noexcept nogil:
    cdef Py_ssize_t row = stage * model.mode_count + mode
    return (dot(model.output_weights + row * POOLED_UNITS, pooled, POOLED_UNITS)
            + model.output_biases[row])


cdef inline Status run_stage(const ShapeModel* model, int stage, const Pyramid* pyramid,
                             float* points, float* odds, Scratch* scratch) noexcept nogil:
    """Moves `points`, or for the scorer sets `odds` to the log-odds of a good fit."""
    cdef int i, k, length = 2 * model.point_count, mark = scratch.used
    cdef float* shape = take_floats(scratch, 2 * length)
    cdef uint8_t* descriptors = <uint8_t*>take(scratch, MAX_ANCHORS * DESCRIPTOR_SIZE)
    cdef Similarity frame = face_frame(model, points)
    if scratch.failed or describe_shape(model, model.stages[stage], pyramid, points, frame, shape,
                                        descriptors, scratch) != OK:
        return OUT_OF_MEMORY
    scratch.used = mark
    cdef float[POOLED_UNITS] pooled
    _pool_experts(model, stage, descriptors, pooled)
    if stage == model.stage_count:
        odds[0] = _output(model, stage, 0, pooled)
        return OK

    cdef float* moved = shape + length
    cdef const float* mode
    cdef float weight
    for i in range(length):
        moved[i] = model.mean_shape[i]
        shape[i] -= model.mean_shape[i]
    for k in range(model.stages[stage].mode_count):
        mode = model.modes + k * length
        weight = (model.retention[stage * model.mode_count + k] * dot(mode, shape, length)
                  + _output(model, stage, k, pooled))
        add_scaled(mode, weight, length, moved)
    place_shape(moved, model.point_count, frame, points)
    return OK


cdef inline Status search(const ShapeModel* model, const Image* image, Surroundings* view,
                          int first_stage, float* points, float* odds,
                          Scratch* scratch) noexcept nogil:
    """Refine `points` from `first_stage` on. `odds` is the last stage's log-odds."""
    cdef int stage
    for stage in range(first_stage, model.stage_count + 1):
        if (keep_in_view(model, image, face_frame(model, points), stage, view, scratch) != OK
                or run_stage(model, stage, &view.pyramid, points, odds, scratch) != OK):
            return OUT_OF_MEMORY
    return OK


cdef inline bint _strayed(Similarity start, Similarity frame, float radius,
                          float reach) noexcept nogil:
    """Whether the shape has left the region, or the detail, that its pyramid was built for."""
    cdef float size = scale_of(start), growth = scale_of(frame) / size
    cdef float shift = max(fabsf(frame.x - start.x), fabsf(frame.y - start.y)) / size
    return growth < <float>0.7 or shift + radius * growth > reach


cdef inline float confidence_of(float odds) noexcept nogil:
    return 1 / (1 + expf(-clamp(odds, -30, 30)))
