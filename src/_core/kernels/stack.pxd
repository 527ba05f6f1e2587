"""A batch of flattened images of any type and strides, read as floats."""

from libc.stdint cimport uint8_t, uint16_t

from _core.kernels.wide cimport LANES, load_samples, store

ctypedef fused value_t:
    uint8_t
    uint16_t
    float
    double

cdef struct Stack:
    # Rows of uint8, uint16, float32 or float64, told apart by `size`. Strides are in bytes.
    const uint8_t* data
    Py_ssize_t count, row_stride, stride, size


cdef inline const uint8_t* address_at(const Stack* stack, Py_ssize_t n,
                                      Py_ssize_t start) noexcept nogil:
    return stack.data + n * stack.row_stride + start * stack.stride


cdef inline Stack rows_from(const Stack* stack, Py_ssize_t n, Py_ssize_t start,
                            Py_ssize_t count) noexcept nogil:
    """`count` rows from this value of row n. Near the end they are the last row again."""
    cdef bint whole = n + count <= stack.count
    return Stack(address_at(stack, n if whole else stack.count - 1, start), count,
                 stack.row_stride if whole else 0, stack.stride, stack.size)


cdef inline const float* floats_at(const Stack* stack, Py_ssize_t n, Py_ssize_t start,
                                   Py_ssize_t count, float* buffer) noexcept nogil:
    """`count` values of row n, in place if they are packed floats and otherwise in `buffer`."""
    cdef const uint8_t* first = address_at(stack, n, start)
    if stack.size == 4 and stack.stride == 4:
        return <const float*>first
    _convert_any(stack, first, count, buffer)
    return buffer


cdef inline void _convert_any(const Stack* stack, const uint8_t* first, Py_ssize_t count,
                              float* buffer) noexcept nogil:
    if stack.size == 1:
        _convert(first, stack.stride, count, buffer)
    elif stack.size == 2:
        _convert(<const uint16_t*>first, stack.stride // 2, count, buffer)
    elif stack.size == 4:
        _convert(<const float*>first, stack.stride // 4, count, buffer)
    else:
        _convert(<const double*>first, stack.stride // 8, count, buffer)


cdef inline void _convert(const value_t* values, Py_ssize_t step, Py_ssize_t count,
                          float* buffer) noexcept nogil:
    cdef Py_ssize_t p = 0
    if value_t is not double:
        while step == 1 and p + LANES <= count:
            store(buffer + p, load_samples(values + p))
            p += LANES
    # Constant steps vectorise. The second is that of one channel of RGB.
    if step == 1:
        for p in range(p, count):
            buffer[p] = <float>values[p]
    elif step == 3:
        for p in range(count):
            buffer[p] = <float>values[3 * p]
    else:
        for p in range(count):
            buffer[p] = <float>values[p * step]
