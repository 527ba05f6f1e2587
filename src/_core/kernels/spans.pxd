"""The runs of pixels that a mesh's triangles cover in its reference frame."""

from libc.string cimport memcmp, memset

from _core.base.store cimport Store, keep, keep_ints
from _core.kernels.warp cimport Mesh, Span, label_triangles


cdef inline void label_mesh(const Mesh* mesh, int* labels) noexcept nogil:
    """Each pixel's triangle, or −1."""
    memset(labels, -1, <size_t>mesh.width * mesh.height * sizeof(int))
    label_triangles(mesh.points, mesh.triangles, mesh.triangle_count, mesh.width, mesh.height,
                    labels)


cdef inline Py_ssize_t find_spans(const int* labels, int width, int height, Span* spans,
                                  int* row_starts) noexcept nogil:
    """Returns how many there are. With NULL `spans`, it only counts them."""
    cdef Py_ssize_t count = 0
    cdef int x, y, start
    for y in range(height):
        row_starts[y], x = count, 0
        while x < width:
            start, x = x, x + 1
            while x + 8 <= width and not memcmp(labels + x - 1, labels + x, 8 * sizeof(int)):
                x += 8
            while x < width and labels[x] == labels[start]:
                x += 1
            if labels[start] >= 0:
                if spans:
                    spans[count] = Span(start, x, labels[start])
                count += 1
        labels += width
    row_starts[height] = count
    return count


cdef inline void keep_spans(Mesh* mesh, const int* labels, Store* store) noexcept nogil:
    """Completes `mesh`, unless `store` fails."""
    cdef int* row_starts = keep_ints(store, mesh.height + 1)
    if not row_starts:
        return
    cdef Span* spans = <Span*>keep(
        store, find_spans(labels, mesh.width, mesh.height, NULL, row_starts) * sizeof(Span))
    find_spans(labels, mesh.width, mesh.height, spans, row_starts)
    mesh.spans, mesh.row_starts = spans, row_starts
