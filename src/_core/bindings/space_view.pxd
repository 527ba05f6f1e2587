"""The core's view of an `IlluminationSpace` and of a `Light`."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport uint8_t

from _core.bindings.arguments cimport data_of, floats_of, ints_of
from _core.kernels.warp cimport Mesh
from _core.lighting.light cimport Lamp, Light
from _core.lighting.space cimport Renders, Space


cdef inline const Space* space_of(object space) except NULL:
    """Valid for as long as `space` lives, which keeps the struct among its cached values."""
    cdef dict cached = space.__dict__
    cdef Space made
    view = cached.get("core view")
    if view is None:
        samples = space.samples
        made = _view(space, samples)
        view = cached.setdefault("core view", ((<const char*>&made)[:sizeof(Space)], samples))
    return <const Space*>PyBytes_AS_STRING((<tuple>view)[0])


cdef inline Space _view(object space, dict samples) except *:
    height, width = space.shape
    return Space(
        mesh=Mesh(points=floats_of(space.points), triangles=ints_of(space.triangles),
                  point_count=len(space.points), triangle_count=len(space.triangles),
                  height=height, width=width, spans=NULL, row_starts=NULL),
        landmark_count=space.landmark_count, basis_size=len(space.basis_directions),
        sample_count=len(samples["trust"]), extension=floats_of(space.extension),
        pose_solver=floats_of(space.pose_solver),
        sharp=_renders(samples["sharp_directions"], space.sharp_images, samples["sharp"]),
        soft=_renders(samples["soft_directions"], space.soft_images, samples["soft"]),
        fill=Renders(1, NULL, <uint8_t*>data_of(space.fill_image, cnp.NPY_UINT8),
                     floats_of(samples["fill"])),
        guides=floats_of(space.guides), sample_pixels=ints_of(samples["pixels"]),
        sample_corners=ints_of(samples["corners"]), sample_weights=floats_of(samples["weights"]),
        sample_trust=floats_of(samples["trust"]), sample_density=floats_of(samples["density"]))


cdef inline Renders _renders(directions, images, samples) except *:
    return Renders(len(images), floats_of(directions), <uint8_t*>data_of(images, cnp.NPY_UINT8),
                   floats_of(samples))


cdef inline Light light_of(object light) except *:
    """Valid for as long as `light`, a Python `Light`, lives."""
    lamps = light._lamps
    return Light(<Lamp*>floats_of(lamps), len(lamps), light._fill)
