"""The core's view of a `kernels.PiecewiseAffine`, which must outlive it."""

from _core.bindings.arguments cimport floats_of, ints_of
from _core.kernels.warp cimport Mesh, Span


cdef inline Mesh mesh_of(object warp) except *:
    points, triangles, spans, row_starts, height, width = warp._mesh
    return Mesh(points=floats_of(points), triangles=ints_of(triangles), point_count=len(points),
                triangle_count=len(triangles), height=height, width=width,
                spans=<const Span*>ints_of(spans), row_starts=ints_of(row_starts))
