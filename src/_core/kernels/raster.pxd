"""Which pixel centres a triangle covers, row by row.

Triangles are closed: a centre on an edge belongs to both sides. Each edge is evaluated from its
upper end whichever triangle asks, so neighbours leave no crack.
"""

from libc.math cimport fabs, isfinite

cdef struct Edge:
    double x, y, slope

cdef struct Outline:
    # `tall` joins the top corner to the bottom one; `upper` and `lower` meet at the third.
    Edge tall, upper, lower
    int first_row, stop_row, width


cdef inline double signed_area(const float* a, const float* b, const float* c) noexcept nogil:
    """Twice the area between three (x, y) corners; positive if they run clockwise on screen."""
    # Compared first, as a fused multiply-add would leave a residue where the products are equal.
    cdef double forward = (<double>b[0] - a[0]) * (<double>c[1] - a[1])
    cdef double backward = (<double>c[0] - a[0]) * (<double>b[1] - a[1])
    return 0 if forward == backward else forward - backward


cdef inline bint outline_triangle(const float* a, const float* b, const float* c,
                                  int width, int height, Outline* outline) noexcept nogil:
    """False, and no rows, if the triangle is flat, not finite, or above or below the image."""
    cdef double area = signed_area(a, b, c)
    outline.first_row = outline.stop_row = 0
    if not (isfinite(area) and fabs(area) > 0):
        return False
    if b[1] < a[1]:
        a, b = b, a
    if c[1] < b[1]:
        b, c = c, b
    if b[1] < a[1]:
        a, b = b, a
    outline.tall, outline.upper, outline.lower = _edge(a, c), _edge(a, b), _edge(b, c)
    outline.first_row, outline.stop_row = first_centre(a[1], height), stop_centre(c[1], height)
    outline.width = width
    return outline.first_row < outline.stop_row


cdef inline void covered_span(const Outline* outline, int y, int* start, int* stop) noexcept nogil:
    """The columns start <= x < stop of a row first_row <= y < stop_row. There may be none."""
    cdef double one = _crossing(&outline.tall, y), upper = _crossing(&outline.upper, y)
    cdef double lower = _crossing(&outline.lower, y)
    cdef double other = upper if y < outline.lower.y else lower
    # The slack keeps a centre that lies exactly on an edge, whatever the slope's rounding.
    start[0] = first_centre((one if one < other else other) - 1e-9, outline.width)
    stop[0] = stop_centre((one if one > other else other) + 1e-9, outline.width)


cdef inline int first_centre(double position, int size) noexcept nogil:
    """The first whole number at or after `position`, kept within 0..size."""
    return size - _floor_within(size - position, size)


cdef inline int stop_centre(double position, int size) noexcept nogil:
    """The first whole number after `position`, kept within 0..size."""
    return _floor_within(position + 1, size)


cdef inline int _floor_within(double value, double size) noexcept nogil:
    value = value if value > 0 else 0
    return <int>(value if value < size else size)


cdef inline double _crossing(const Edge* edge, int y) noexcept nogil:
    return edge.x + (y - edge.y) * edge.slope


cdef inline Edge _edge(const float* top, const float* bottom) noexcept nogil:
    cdef double rise = <double>bottom[1] - top[1]
    return Edge(top[0], top[1], (<double>bottom[0] - top[0]) / rise if rise > 0 else 0)
