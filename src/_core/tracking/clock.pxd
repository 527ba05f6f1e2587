"""A stream's time, which runs forward whatever its timestamps do."""

from libc.math cimport NAN, isfinite

cdef struct Clock:
    # Seconds since the first frame, and since the last; the usual step; and the last timestamp.
    double now, dt, usual, timestamp


cdef inline Clock new_clock() noexcept nogil:
    return Clock(0, 0, 1.0 / 30, NAN)


cdef inline bint tick(Clock* clock, double timestamp) noexcept nogil:
    """Whether the stream jumped: back, or too far on for motion to carry over.

    Without a finite timestamp, or with the last one again, the frame comes at the usual step.
    """
    cdef double step = timestamp - clock.timestamp if isfinite(timestamp) else NAN
    clock.dt = min(max(step, 1e-3), 10.0) if step > 0 else clock.usual
    clock.now += clock.dt
    clock.timestamp = timestamp if isfinite(timestamp) else clock.timestamp + clock.dt
    if 0 < step < 0.5:
        clock.usual += 0.1 * (clock.dt - clock.usual)
    return step < 0 or step >= 0.5
