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

cdef struct _Filter:
    double x, v, xx, xv, vv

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
    """The usual case has no branches and writes to arrays that alias nothing, so it vectorises."""
    cdef double[KALMAN_STATE_ROWS][KALMAN_CHUNK] updated
    cdef double[KALMAN_CHUNK] sizes
    cdef Py_ssize_t count = min(bank.count - start, <Py_ssize_t>KALMAN_CHUNK), i
    cdef double r, z, total, reciprocal, innovation, kept, gain
    cdef _Filter f
    for i in range(count):
        f = _advanced(bank, start + i, dt)
        z, r = measurement[i], bank.measurement_noise[start + i] * noise_scale
        total, innovation = f.xx + r, z - f.x
        reciprocal = 1 / (total if total > DBL_MIN else DBL_MIN)
        kept, gain = r * reciprocal, f.xv * reciprocal
        updated[0][i], updated[1][i] = z - kept * innovation, f.v + gain * innovation
        updated[2][i], updated[3][i] = f.xx * kept, f.xv * kept
        updated[4][i] = max(f.vv - gain * f.xv, 0.0)
        sizes[i] = fabs(z) + fabs(f.x) + total
    for i in range(count):
        if sizes[i] < INFINITY:
            continue
        f = _advanced(bank, start + i, dt)
        z, r = measurement[i], bank.measurement_noise[start + i] * noise_scale
        if fabs(z) + r < INFINITY:
            # The first measurement, or the filter's numbers have overflowed.
            f = _Filter(z, 0, r, 0,
                        1e6 * bank.order[start + i] * (r + bank.process_noise[start + i]))
        updated[0][i], updated[1][i] = f.x, f.v
        updated[2][i], updated[3][i], updated[4][i] = f.xx, f.xv, f.vv
    for i in range(KALMAN_STATE_ROWS):
        memcpy(bank.state + i * bank.count + start, updated[i], count * sizeof(double))


cdef inline _Filter _advanced(const KalmanBank* bank, Py_ssize_t i, double dt) noexcept nogil:
    cdef const double* state = bank.state + i
    cdef Py_ssize_t n = bank.count
    cdef _Filter f = _Filter(state[0], state[n], state[2 * n], state[3 * n], state[4 * n])
    cdef double q = bank.process_noise[i], moving = bank.order[i], drift = q * moving * dt
    f.x += dt * f.v
    f.xx += dt * (2 * f.xv + dt * f.vv + drift * dt * (1.0 / 3) + q * (1 - moving))
    f.xv += dt * (f.vv + 0.5 * drift)
    f.vv += drift
    return f
