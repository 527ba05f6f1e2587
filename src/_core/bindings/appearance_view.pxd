"""The core's view of an `AppearanceModel`, valid while it lives."""

cimport numpy as cnp
from libc.stdint cimport int8_t

from _core.appearance.encode cimport AppearanceModel
from _core.appearance.texture cimport Canvas
from _core.bindings.arguments cimport data_of, floats_of, ints_of
from _core.bindings.warp_view cimport mesh_of


cdef inline Canvas canvas_of(object canvas) except *:
    return Canvas(mesh_of(canvas.warp), floats_of(canvas.mask), ints_of(canvas.pixels),
                  len(canvas.pixels))


cdef inline AppearanceModel appearance_of(object part) except *:
    encoder = part.encoder
    return AppearanceModel(
        canvas=canvas_of(part.canvas), shape_size=len(part.shape_modes),
        identity_size=len(part.identity_modes), residual_size=len(part.residual_modes),
        reference_shape=floats_of(part.reference_shape),
        mean_shape=floats_of(part.mean_shape), shape_modes=floats_of(part.shape_modes),
        shape_weights=floats_of(encoder.shape_weights),
        texture_weights=<int8_t*>data_of(encoder.texture_weights, cnp.NPY_INT8),
        texture_scales=floats_of(encoder.texture_scales), biases=floats_of(encoder.biases),
        match_threshold=floats_of(part.match_threshold)[0])
