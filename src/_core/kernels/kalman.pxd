"""Independent Kalman filters, one for each parameter.

Order 0 is a random walk: over dt the position's variance grows by q·dt. Order 1 has a velocity
driven by white acceleration: Q = q·[[dt³/3, dt²/2], [dt²/2, dt]]. The first measurement sets the
position, with the measurement's variance r, and a velocity of 0 with variance 10⁶·(r + q).
"""

from libc.math cimport INFINITY, NAN, fabs

cdef enum:
    KALMAN_STATE_ROWS = 5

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
    cdef Py_ssize_t n = bank.count, i
    cdef double* state = bank.state
    cdef double x, v, xx, xv, vv, q, r, z, drift, total, reciprocal, innovation, kept
    for i in range(n):
        x, v = state[i], state[n + i]
        xx, xv, vv = state[2 * n + i], state[3 * n + i], state[4 * n + i]
        q, r = bank.process_noise[i], bank.measurement_noise[i] * noise_scale
        z = measurement[i] if measurement else NAN
        drift = q * dt if bank.order[i] else 0
        x += dt * v
        xx += dt * (2 * xv + dt * vv) + (drift * dt * dt * (1.0 / 3) if bank.order[i] else q * dt)
        xv += dt * (vv + 0.5 * drift)
        vv += drift
        if fabs(z) < INFINITY and r < INFINITY:
            total = xx + r
            if not fabs(x) + total < INFINITY:
                x, v, xx, xv, vv = z, 0, r, 0, 1e6 * (r + q) if bank.order[i] else 0
            elif total > 0:
                reciprocal, innovation = 1 / total, z - x
                kept = r * reciprocal
                x = z - kept * innovation
                v += xv * reciprocal * innovation
                vv = max(vv - xv * reciprocal * xv, 0.0)
                xx, xv = xx * kept, xv * kept
            else:
                x = z
        state[i], state[n + i] = x, v
        state[2 * n + i], state[3 * n + i], state[4 * n + i] = xx, xv, vv
