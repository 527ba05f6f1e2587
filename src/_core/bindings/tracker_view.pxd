"""The tracker's view of a whole `Model`, valid while the model lives."""

from _core.bindings.appearance_view cimport appearance_of
from _core.bindings.faces_view cimport detector_of, shape_model_of
from _core.bindings.space_view cimport space_of
from _core.tracking.track cimport Models


cdef inline Models models_of(object model) except *:
    cdef Models models = Models(detector_of(model.detector), shape_model_of(model.shape),
                                space_of(model.space)[0], appearance_of(model.appearance))
    if not (models.shape.point_count == models.space.landmark_count
            == models.appearance.canvas.mesh.point_count):
        raise ValueError("the core was given a model whose parts are of different point schemes")
    return models
