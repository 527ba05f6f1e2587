"""This folder's part of libldisr's private table, which library/contents.pxd describes."""

from libc.stdint cimport uint8_t

from _core.base.image cimport Image
from _core.base.plane cimport Box, Plane
from _core.base.scratch cimport Scratch
from _core.base.status cimport Status
from _core.faces.fit cimport Fit, fit_in_box, fit_near
from _core.faces.plausibility cimport resemblance
from _core.faces.pose cimport Pose, head_pose
from _core.faces.propose cimport Candidates
from _core.faces.pyramid cimport Similarity
from _core.faces.search cimport ShapeModel, head_frame
from _core.faces.training cimport cut_windows, propose_everywhere, stage_input, verify_places
from _core.kernels.reduce cimport reduce_region
from _core.networks.network cimport Network

cdef struct FaceSteps:
    Status (*fit_in_box)(const ShapeModel*, const Image*, Box, float*, Fit*,
                         Scratch*) noexcept nogil
    Status (*fit_near)(const ShapeModel*, const Image*, bint, float*, Fit*,
                       Scratch*) noexcept nogil
    Similarity (*head_frame)(const ShapeModel*, const float*) noexcept nogil
    Pose (*head_pose)(const float*, const float*, int) noexcept nogil
    double (*resemblance)(const float*, const float*, int) noexcept nogil
    Status (*reduce_region)(const Image*, Box, float, int, Plane*, Scratch*) noexcept nogil
    Status (*stage_input)(const ShapeModel*, const Image*, float*, int, int, Similarity*, float*,
                          uint8_t*, Scratch*) noexcept nogil
    Status (*cut_windows)(const Image*, const Similarity*, int, int, int, uint8_t*,
                          Scratch*) noexcept nogil
    Status (*propose_everywhere)(const Network*, const Image*, float, Candidates*,
                                 Scratch*) noexcept nogil
    Status (*verify_places)(const Network*, const Image*, Similarity*, int, float*,
                            Scratch*) noexcept nogil


cdef inline FaceSteps face_steps() noexcept nogil:
    return FaceSteps(fit_in_box, fit_near, head_frame, head_pose, resemblance, reduce_region,
                     stage_input, cut_windows, propose_everywhere, verify_places)
