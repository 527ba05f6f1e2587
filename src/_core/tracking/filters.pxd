"""Kalman banks whose parameters are alike, with their arrays in a track's memory.

A gain depends only on the ratio of the two noises, so the measurement noise is always 1.
"""

from _core.base.scratch cimport Scratch, take
from _core.kernels.kalman cimport KALMAN_STATE_ROWS, KalmanBank, kalman_reset, kalman_update

cdef enum Order:
    CONSTANT_POSITION = 0
    CONSTANT_VELOCITY = 1

cdef struct Filter:
    KalmanBank bank
    double* process_noise
    double* measurement


cdef inline void make_filter(Filter* filter, Py_ssize_t count, Order order, double process_noise,
                             Scratch* memory) noexcept nogil:
    """The caller checks `memory.failed`."""
    cdef double* rows = <double*>take(memory, (4 + KALMAN_STATE_ROWS) * count * sizeof(double))
    if memory.failed:
        return
    cdef int* orders = <int*>(rows + 3 * count)
    cdef Py_ssize_t i
    for i in range(count):
        rows[i], rows[count + i], orders[i] = process_noise, 1, order
    filter[0] = Filter(KalmanBank(count, orders, rows, rows + count, rows + 4 * count), rows,
                       rows + 2 * count)
    kalman_reset(&filter.bank)


cdef inline void start_at_rest(Filter* filter, const float* values) noexcept nogil:
    cdef Py_ssize_t count = filter.bank.count, i
    kalman_reset(&filter.bank)
    for i in range(count):
        filter.bank.state[i], filter.bank.state[2 * count + i] = values[i], 1


cdef inline double expected(const Filter* filter, Py_ssize_t i, double dt) noexcept nogil:
    return filter.bank.state[i] + dt * filter.bank.state[filter.bank.count + i]


cdef inline void filter_values(Filter* filter, const float* values, double dt, double weight,
                               float* filtered) noexcept nogil:
    """`values` count as `weight` measurements, which may be 0. They may also be `filtered`."""
    cdef Py_ssize_t i
    for i in range(filter.bank.count):
        filter.measurement[i] = values[i]
    if weight > 0:
        kalman_update(&filter.bank, filter.measurement, dt, 1 / weight)
    else:
        kalman_update(&filter.bank, NULL, dt, 1)
    for i in range(filter.bank.count):
        filtered[i] = filter.bank.state[i]
