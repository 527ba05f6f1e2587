"""Python's way into the four public kernels."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memcpy, memset

from _core.base.image cimport Image
from _core.bindings.arguments cimport (
    data_of, floats_of, image_of, ints_of, public_array, public_image, stride_of, succeeded,
    thread_context,
)
from _core.bindings.basis_view cimport basis_of
from _core.bindings.tables cimport table_for
from _core.capi.kernels cimport Solver
from _core.kernels.kalman cimport KALMAN_STATE_ROWS, KalmanBank
from _core.kernels.steps cimport KernelSteps
from _core.kernels.warp cimport Mesh, Span
from ldisr.capi cimport (
    ldisr_api, ldisr_context, ldisr_image, ldisr_kalman, ldisr_matrix, ldisr_solver, ldisr_warp,
)

import threading

import numpy as np

cnp.import_array()

cdef const ldisr_api* api = <const ldisr_api*>table_for("api")
cdef const KernelSteps* steps = <const KernelSteps*>table_for(__name__)

# A smaller bank takes less time than handing the GIL over, and holding it keeps updates whole.
cdef enum:
    LARGE_BANK = 512


cdef inline double* doubles_of(object array) except? NULL:
    return <double*>data_of(array, cnp.NPY_FLOAT64)


cdef inline bint is_pixels(object array) noexcept:
    """Whether `frames.checked_pixels` has nothing to convert, and the core can check the rest."""
    if not (cnp.PyArray_CheckExact(array) and cnp.PyArray_ISBEHAVED_RO(array)):
        return False
    cdef int rank = cnp.PyArray_NDIM(array)
    cdef const cnp.npy_intp* shape = cnp.PyArray_DIMS(array)
    return (cnp.PyArray_TYPE(array) in (cnp.NPY_UINT8, cnp.NPY_UINT16, cnp.NPY_FLOAT32)
            and (rank == 2 or rank == 3 and shape[2] in (1, 3, 4))
            and 0 < shape[0] <= INT32_MAX and 0 < shape[1] <= INT32_MAX)


cdef inline bint is_out_for(object out, cnp.ndarray pixels) noexcept:
    """Of any size."""
    cdef int rank = cnp.PyArray_NDIM(pixels)
    return (is_pixels(out) and cnp.PyArray_ISWRITEABLE(out)
            and cnp.PyArray_TYPE(out) == cnp.PyArray_TYPE(pixels) and cnp.PyArray_NDIM(out) == rank
            and (rank == 2 or cnp.PyArray_DIM(out, 2) == cnp.PyArray_DIM(pixels, 2)))


cdef inline bint has_size(cnp.ndarray array, Py_ssize_t height, Py_ssize_t width) noexcept:
    return cnp.PyArray_DIM(array, 0) == height and cnp.PyArray_DIM(array, 1) == width


cdef class Warp:
    cdef ldisr_warp* warp
    #: Of the `Mesh` with which the handle starts.
    cdef readonly size_t address

    def __cinit__(self, points, triangles, int32_t height, int32_t width):
        succeeded(api.warp_new(thread_context(), floats_of(points), len(points),
                               <int32_t*>ints_of(triangles), len(triangles), width, height,
                               &self.warp))
        self.address = <size_t>self.warp

    def __dealloc__(self):
        api.warp_free(self.warp)

    def mask(self):
        cdef const Mesh* mesh = <const Mesh*>self.warp
        mask = np.zeros((mesh.height, mesh.width), bool)
        cdef uint8_t* row = <uint8_t*>data_of(mask, cnp.NPY_BOOL)
        cdef Span span
        cdef Py_ssize_t y
        for y in range(mesh.height):
            for span in mesh.spans[mesh.row_starts[y]:mesh.row_starts[y + 1]]:
                memset(row + y * mesh.width + span.start, 1, span.stop - span.start)
        return mask

    def takes(self, source, points, out, bint to_reference):
        cdef const Mesh* mesh = <const Mesh*>self.warp
        return (is_pixels(source) and is_out_for(out, source)
                and has_size(out if to_reference else source, mesh.height, mesh.width)
                and cnp.PyArray_CheckExact(points) and cnp.PyArray_ISCARRAY_RO(points)
                and cnp.PyArray_TYPE(points) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)
                and cnp.PyArray_NDIM(points) == 2 and has_size(points, mesh.point_count, 2))

    def run(self, source, cnp.ndarray points, out, bint to_reference):
        cdef ldisr_image image = public_array(source), target = public_array(out)
        cdef const double* wide
        cdef float* corners
        cdef Py_ssize_t i
        if cnp.PyArray_TYPE(points) == cnp.NPY_FLOAT32:
            corners = floats_of(points)
        else:
            # NumPy's own cast is slower, and warns of points too large for float32.
            narrowed = cnp.PyArray_EMPTY(2, cnp.PyArray_DIMS(points), cnp.NPY_FLOAT32, 0)
            wide, corners = doubles_of(points), floats_of(narrowed)
            for i in range(cnp.PyArray_SIZE(points)):
                corners[i] = <float>wide[i]
        cdef ldisr_context* context = thread_context()
        call = api.warp_to_reference if to_reference else api.warp_from_reference
        with nogil:
            status = call(context, self.warp, &image, corners, &target)
        succeeded(status)
        return out


cdef ldisr_image array_or_frame(object pixels) except *:
    return public_array(pixels) if cnp.PyArray_Check(pixels) else public_image(pixels)


def takes_ratio(pixels, gains, out):
    if not (is_pixels(pixels) and is_pixels(gains) and is_out_for(out, pixels)):
        return False
    return (cnp.PyArray_TYPE(gains) == cnp.NPY_FLOAT32 and cnp.PyArray_NDIM(gains) == 2
            and has_size(gains, cnp.PyArray_DIM(pixels, 0), cnp.PyArray_DIM(pixels, 1))
            and cnp.PyArray_SAMESHAPE(pixels, out))


def apply_ratio(pixels, gains, out):
    cdef ldisr_image image = array_or_frame(pixels), target = array_or_frame(out)
    cdef ldisr_image factors = public_array(gains)
    cdef ldisr_context* context = thread_context()
    with nogil:
        status = api.apply_ratio(context, &image, &factors, &target)
    succeeded(status)


def brightest_row(frame, Py_ssize_t y, peaks):
    cdef Image image = image_of(frame)
    steps.brightest_row(&image, y, floats_of(peaks))


cdef ldisr_matrix matrix_of(cnp.ndarray rows) noexcept:
    cdef int last = cnp.PyArray_NDIM(rows) - 1
    return ldisr_matrix(cnp.PyArray_DATA(rows), cnp.PyArray_ITEMSIZE(rows),
                        cnp.PyArray_DIM(rows, 0) if last else 1, cnp.PyArray_DIM(rows, last),
                        stride_of(rows, 0), stride_of(rows, last))


def solve(equations, images, weights, bounds, out):
    cdef Solver solver = Solver(NULL, basis_of(equations))
    cdef ldisr_matrix values = matrix_of(images)
    cdef ldisr_matrix factors = values if weights is None else matrix_of(weights)
    cdef const ldisr_matrix* weighting = NULL if weights is None else &factors
    cdef const double* low = NULL if bounds is None else doubles_of(bounds)
    cdef double* solutions = doubles_of(out)
    cdef ldisr_context* context = thread_context()
    with nogil:
        status = api.solve(context, <ldisr_solver*>&solver, &values, weighting, low,
                           low + solver.basis.unknowns if low else NULL, solutions)
    succeeded(status)


cdef class Bank:
    cdef ldisr_kalman* bank
    cdef readonly cnp.npy_intp count
    cdef object lock

    def __cinit__(self, order, process_noise, measurement_noise):
        self.count, self.lock = len(order), threading.Lock()
        succeeded(api.kalman_new(thread_context(), self.count, <int32_t*>ints_of(order),
                                 doubles_of(process_noise), doubles_of(measurement_noise),
                                 &self.bank))

    def __dealloc__(self):
        api.kalman_free(self.bank)

    def reset(self):
        with self.lock:
            succeeded(api.kalman_reset(thread_context(), self.bank))

    def predict(self, double dt):
        positions = cnp.PyArray_EMPTY(1, &self.count, cnp.NPY_FLOAT64, False)
        with self.lock:
            succeeded(api.kalman_predict(thread_context(), self.bank, dt, doubles_of(positions)))
        return positions

    def update(self, measurement, double dt, double noise_scale):
        if not (cnp.PyArray_CheckExact(measurement) and cnp.PyArray_ISCARRAY_RO(measurement)
                and cnp.PyArray_NDIM(measurement) == 1
                and cnp.PyArray_DIM(measurement, 0) == self.count):
            return None
        cdef int kind = cnp.PyArray_TYPE(measurement)
        if kind != cnp.NPY_FLOAT64 and kind != cnp.NPY_FLOAT32:
            return None
        # The result first holds the measurement.
        positions = cnp.PyArray_EMPTY(1, &self.count, cnp.NPY_FLOAT64, False)
        cdef double* values = <double*>cnp.PyArray_DATA(<cnp.ndarray>positions)
        cdef const void* given = cnp.PyArray_DATA(<cnp.ndarray>measurement)
        cdef Py_ssize_t i, count = self.count
        for i in range(count):
            values[i] = (<float*>given)[i] if kind == cnp.NPY_FLOAT32 else (<double*>given)[i]
        cdef ldisr_context* context = thread_context()
        if count < LARGE_BANK:
            status = api.kalman_update(context, self.bank, values, dt, noise_scale, values)
        else:
            with self.lock, nogil:
                status = api.kalman_update(context, self.bank, values, dt, noise_scale, values)
        succeeded(status)
        return positions

    @property
    def state(self):
        state = np.empty((KALMAN_STATE_ROWS, self.count))
        with self.lock:
            memcpy(doubles_of(state), (<KalmanBank*>self.bank).state, state.nbytes)
        return state

    @state.setter
    def state(self, given):
        state = np.array(given, np.float64, order="C").reshape(KALMAN_STATE_ROWS, self.count)
        memcpy((<KalmanBank*>self.bank).state, doubles_of(state), state.nbytes)
