"""Independent Kalman filters, one for each parameter.

Order 0 is a random walk: over dt the position's variance grows by q·dt. Order 1 has a velocity
driven by white acceleration: Q = q·[[dt³/3, dt²/2], [dt²/2, dt]]. The first measurement sets the
position, with the measurement's variance r, and a velocity of 0 with variance 10⁶·(r + q).
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memcpy

cdef enum:
    KALMAN_STATE_ROWS = 5
    KALMAN_CHUNK = 128

cdef struct KalmanBank:
    Py_ssize_t count
    const int* order
    const double* process_noise
    const double* measurement_noise
    # KALMAN_STATE_ROWS rows of `count`: position (NaN until measured), velocity, and the
    # covariance's position, cross and velocity entries.
    double* state


cdef inline void kalman_reset(const KalmanBank* bank) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(KALMAN_STATE_ROWS * bank.count):
        bank.state[i] = NAN if i < bank.count else 0


cdef inline void kalman_predict(const KalmanBank* bank, double dt,
                                double* positions) noexcept nogil:
    """Where the parameters are expected after `dt`. The bank does not change."""
    cdef Py_ssize_t i
    for i in range(bank.count):
        positions[i] = bank.state[i] + dt * bank.state[bank.count + i]


cdef inline void kalman_update(const KalmanBank* bank, const double* measurement, double dt,
                               double noise_scale) noexcept nogil:
    """Advance by dt >= 0 and take in a measurement, its variances times `noise_scale`.

    Entries that are not finite are missing, and all are if `measurement` is NULL. The filtered
    positions are then the first `count` values of `bank.state`.
    """
    cdef double[KALMAN_CHUNK] missing
    cdef Py_ssize_t start = 0, i
    for i in range(0 if measurement else KALMAN_CHUNK):
        missing[i] = NAN
    while start < bank.count:
        _update_chunk(bank, start, measurement + start if measurement else <double*>missing, dt,
                      noise_scale)
        start += KALMAN_CHUNK


cdef inline void _update_chunk(const KalmanBank* bank, Py_ssize_t start, const double* measurement,
                               double dt, double noise_scale) noexcept nogil:
    """Free of branches, and writing to a local array that aliases nothing, so it vectorises."""
    cdef double[KALMAN_STATE_ROWS][KALMAN_CHUNK] updated
    cdef Py_ssize_t n = bank.count, count = min(n - start, <Py_ssize_t>KALMAN_CHUNK), i
    cdef const double* state = bank.state + start
    cdef double x, v, xx, xv, vv, q, r, z, moving, drift, total, reciprocal, innovation, kept
    cdef bint measured, first
    for i in range(count):
        x, v = state[i], state[n + i]
        xx, xv, vv = state[2 * n + i], state[3 * n + i], state[4 * n + i]
        q, r = bank.process_noise[start + i], bank.measurement_noise[start + i] * noise_scale
        z, moving = measurement[i], bank.order[start + i]
        drift = q * moving * dt
        x += dt * v
        xx += dt * (2 * xv + dt * vv + drift * dt * (1.0 / 3) + q * (1 - moving))
        xv += dt * (vv + 0.5 * drift)
        vv += drift

        total, innovation = xx + r, z - x
        reciprocal = 1 / (total if total > DBL_MIN else DBL_MIN)
        kept = r * reciprocal
        # A filter also starts again if its numbers have overflowed.
        measured, first = fabs(z) + r < INFINITY, not fabs(x) + total < INFINITY
        updated[0][i] = (z if first else z - kept * innovation) if measured else x
        updated[1][i] = (0 if first else v + xv * reciprocal * innovation) if measured else v
        updated[2][i] = (r if first else xx * kept) if measured else xx
        updated[3][i] = (0 if first else xv * kept) if measured else xv
        updated[4][i] = (1e6 * moving * (r + q) if first
                         else max(vv - xv * reciprocal * xv, 0.0)) if measured else vv
    for i in range(KALMAN_STATE_ROWS):
        memcpy(bank.state + i * n + start, updated[i], count * sizeof(double))
