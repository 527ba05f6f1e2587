"""Python's way into the four public kernels."""

cimport _core.kernels.kalman as kalman
cimport _core.kernels.normal_equations as normal_equations
cimport _core.kernels.ratio as ratio
cimport _core.kernels.solve as solve
cimport _core.kernels.warp as warp
cimport numpy as cnp

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch
from _core.bindings.arguments cimport (
    checked, data_of, floats_of, image_of, image_of_array, ints_of, thread_scratch,
)
from _core.bindings.warp_view cimport mesh_of

cnp.import_array()


cdef inline double* doubles_of(object array) except? NULL:
    return <double*>data_of(array, cnp.NPY_FLOAT64)


def label_triangles(points, triangles, labels):
    warp.label_triangles(floats_of(points), ints_of(triangles), len(triangles), labels.shape[1],
                         labels.shape[0], ints_of(labels))


def warp_image(piecewise_affine, source, points, out, bint to_reference):
    cdef warp.Mesh mesh = mesh_of(piecewise_affine)
    cdef Image image = image_of_array(source), target = image_of_array(out)
    cdef const float* corners = floats_of(points)
    cdef Scratch* scratch = thread_scratch()
    with nogil:
        if to_reference:
            status = warp.to_reference(&mesh, &image, corners, &target, scratch)
        else:
            status = warp.from_reference(&mesh, &image, corners, &target, scratch)
    checked(status)


def apply_ratio(frame, gains, out):
    cdef Image image = image_of(frame), factors = image_of_array(gains), target = image_of(out)
    cdef Scratch* scratch = thread_scratch()
    with nogil:
        status = ratio.apply_ratio(&image, &factors, &target, scratch)
    checked(status)


def brightest_row(frame, Py_ssize_t y, peaks):
    cdef Image image = image_of(frame)
    ratio.brightest_row(&image, y, floats_of(peaks))


def solve_one(basis, image, weights, bounds, gram, moments, out):
    cdef int unknowns = len(basis)
    checked(normal_equations.sum_normal_equations(
        floats_of(basis), unknowns, len(image), floats_of(image),
        NULL if weights is None else floats_of(weights), doubles_of(gram), doubles_of(moments),
        thread_scratch()))
    if bounds is None:
        checked(solve.solve_plain(doubles_of(gram), doubles_of(moments), unknowns, 1e-7,
                                  doubles_of(out), thread_scratch()))
    else:
        checked(solve.solve_bounded(doubles_of(gram), doubles_of(moments), unknowns,
                                    doubles_of(bounds), doubles_of(bounds) + unknowns, 1e-7,
                                    doubles_of(out), thread_scratch()))


cdef kalman.KalmanBank bank_of(tuple arrays) except *:
    order, process_noise, measurement_noise, state = arrays
    return kalman.KalmanBank(len(order), ints_of(order), doubles_of(process_noise),
                             doubles_of(measurement_noise), doubles_of(state))


def kalman_reset(arrays):
    cdef kalman.KalmanBank bank = bank_of(arrays)
    kalman.kalman_reset(&bank)


def kalman_predict(arrays, double dt):
    cdef kalman.KalmanBank bank = bank_of(arrays)
    positions = cnp.PyArray_EMPTY(1, <cnp.npy_intp*>&bank.count, cnp.NPY_FLOAT64, False)
    kalman.kalman_predict(&bank, dt, doubles_of(positions))
    return positions


def kalman_update(arrays, measurement, double dt, double noise_scale):
    cdef kalman.KalmanBank bank = bank_of(arrays)
    cdef const double* values = doubles_of(measurement)
    positions = cnp.PyArray_EMPTY(1, <cnp.npy_intp*>&bank.count, cnp.NPY_FLOAT64, False)
    kalman.kalman_update(&bank, values, dt, noise_scale)
    kalman.kalman_predict(&bank, 0, doubles_of(positions))
    return positions
