"""Python's way into relighting, and into describing and enhancing whole people."""

cimport numpy as cnp

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch
from _core.bindings.arguments cimport (
    checked, floats_of, gamma_of, image_of, thread_scratch, values_of,
)
from _core.bindings.part_view cimport view_of
from _core.bindings.space_view cimport light_of, space_of
from _core.bindings.tables cimport table_for
from _core.lighting.light cimport Light
from _core.lighting.ratio_image cimport Settings
from _core.lighting.space cimport Space
from _core.networks.network cimport Network
from _core.portraits.crop cimport POINTS
from _core.portraits.describe cimport Description
from _core.portraits.pixels cimport Target
from _core.portraits.portrait cimport Memo
from _core.portraits.steps cimport PortraitSteps

cnp.import_array()

cdef const PortraitSteps* steps = <const PortraitSteps*>table_for(__name__)


cdef const Light* light_or_null(light, Light* view) except? NULL:
    if light is None:
        return NULL
    view[0] = light_of(light)
    return view


cdef class Memory:
    cdef Memo memo


def relight(model, bint fast, frame, points, settings, bint change=True, ratio=None,
            Memory memory=None):
    light, source, strength, exposure, gamma = settings
    cdef Settings chosen = Settings(strength, exposure, gamma_of(gamma))
    cdef const Space* space = NULL
    cdef const Network* network = NULL
    if fast or model.has_own_space:
        space = space_of(model.space)
    else:
        network = <const Network*>view_of(model.portrait.network)
    cdef Image image = image_of(frame)
    cdef const float* landmarks = values_of(points, 2 * (space.landmark_count if space else POINTS))
    cdef Light new = light_of(light), old
    cdef const Light* known = light_or_null(source, &old)
    cdef float* gains = NULL if ratio is None else floats_of(ratio)
    cdef Memo* memo = NULL if memory is None else &memory.memo
    cdef Scratch* scratch = thread_scratch()
    with nogil:
        status = steps.relight_one(space, network, &image, landmarks, &new, known, chosen,
                                   Target(change, gains), memo, scratch)
    checked(status)


def enhance(network, frame, faces, light, float strength, gamma):
    cdef float encoding = gamma_of(gamma)
    cdef const Network* view = <const Network*>view_of(network)
    cdef Image image = image_of(frame)
    cdef int count = len(faces)
    cdef const float* landmarks = values_of(faces, 2 * POINTS * count)
    cdef Light new
    cdef const Light* given = light_or_null(light, &new)
    cdef Scratch* scratch = thread_scratch()
    with nogil:
        status = steps.enhance_photo(view, &image, landmarks, count, given, strength, encoding,
                                     scratch)
    checked(status)


def describe(network, frame, points, gamma, matte, normals, shading):
    cdef float encoding = gamma_of(gamma)
    cdef const Network* view = <const Network*>view_of(network)
    cdef Image image = image_of(frame)
    cdef const float* landmarks = values_of(points, 2 * POINTS)
    cdef Description out = Description(floats_of(matte), floats_of(normals), floats_of(shading))
    cdef Scratch* scratch = thread_scratch()
    with nogil:
        status = steps.describe_person(view, &image, landmarks, encoding, out, scratch)
    checked(status)
