"""This folder's part of libldisr's private table, which library/contents.pxd describes."""

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch
from _core.base.status cimport Status
from _core.lighting.light cimport Light
from _core.lighting.ratio_image cimport Settings
from _core.lighting.relight cimport relight_face
from _core.lighting.space cimport Space
from _core.networks.network cimport Network
from _core.portraits.describe cimport Description, describe_person
from _core.portraits.enhance cimport enhance_photo
from _core.portraits.estimate cimport PersonLight, Tuning, explain_samples, read_face
from _core.portraits.key_regressor cimport KeyRegressor
from _core.portraits.pixels cimport Target
from _core.portraits.portrait cimport Memo
from _core.portraits.relight cimport relight_person
from _core.portraits.samples cimport FaceSamples

cdef struct PortraitSteps:
    Status (*relight_one)(const Space*, const Network*, const Image*, const float*, const Light*,
                          const Light*, Settings, Target, Memo*, Scratch*) noexcept nogil
    Status (*enhance_photo)(const Network*, const Image*, const float*, int, const Light*, float,
                            float, Scratch*) noexcept nogil
    Status (*describe_person)(const Network*, const Image*, const float*, float, Description,
                              Scratch*) noexcept nogil
    Status (*read_face)(const Space*, const Network*, KeyRegressor, const Image*, const float*,
                        float, FaceSamples*, Scratch*) noexcept nogil
    Status (*explain_samples)(const Space*, const FaceSamples*, const Tuning*, PersonLight*,
                              Scratch*) noexcept nogil


cdef inline Status relight_one(const Space* space, const Network* network, const Image* image,
                               const float* landmarks, const Light* light, const Light* source,
                               Settings settings, Target target, Memo* memo,
                               Scratch* scratch) noexcept nogil:
    """The whole person or, with a NULL `network`, the face as the average head of `space`."""
    if network:
        return relight_person(network, image, landmarks, light, source, settings, target, memo,
                              scratch)
    return relight_face(space, image, landmarks, light, source, settings, target.change,
                        target.ratio, scratch)


cdef inline PortraitSteps portrait_steps() noexcept nogil:
    return PortraitSteps(relight_one, enhance_photo, describe_person, read_face, explain_samples)
