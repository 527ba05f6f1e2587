"""The table of the C interface, and its calls that need the interpreter."""

cimport _core.capi.context as contexts
cimport _core.capi.faces as faces
cimport _core.capi.kalman as kalman
cimport _core.capi.kernels as kernels
cimport _core.capi.lighting as lighting
cimport _core.capi.tracking as tracking
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from _core.bindings.basis_view cimport basis_of
from _core.bindings.space_view cimport light_of
from _core.bindings.tracker_view cimport models_of
from _core.bindings.warp_view cimport mesh_of
from _core.capi.context cimport (
    MESSAGE_SIZE, Context, Steps, begin, check_pointer, check_range, fail, status_of,
)
from _core.faces.steps cimport FaceSteps
from _core.kernels.steps cimport KernelSteps
from _core.lighting.light cimport Light
from _core.lighting.steps cimport LightingSteps
from _core.tracking.steps cimport TrackingSteps
from ldisr.capi cimport (
    LDISR_API_VERSION, LDISR_BAD_ARGUMENT, LDISR_CAPSULE_NAME, LDISR_FILE_ERROR, LDISR_MAX_LAMPS,
    LDISR_OUT_OF_MEMORY, LDISR_PYTHON_ERROR, ldisr_api, ldisr_context, ldisr_light, ldisr_model,
    ldisr_solver, ldisr_warp,
)

import os

import ldisr._core
import ldisr.kernels
import ldisr.lighting.light
import ldisr.model

cnp.import_array()


cdef extern from "Python.h" nogil:
    bint Py_IsInitialized()


cdef void* steps_of(str binding) except NULL:
    """Those of the build for this module's instruction set."""
    return PyCapsule_GetPointer(ldisr._core.load(binding, __name__.rpartition("_")[2]).STEPS, NULL)


cdef Steps steps
steps.kernels = (<KernelSteps*>steps_of("kernels"))[0]
steps.faces = (<FaceSteps*>steps_of("faces"))[0]
steps.lighting = (<LightingSteps*>steps_of("lighting"))[0]
steps.tracking = (<TrackingSteps*>steps_of("tracking"))[0]


cdef ldisr_context* context_new() noexcept nogil:
    return contexts.new_context(&steps)


cdef int failure(Context* context, error) noexcept:
    cdef int status = (LDISR_OUT_OF_MEMORY if isinstance(error, MemoryError)
                       else LDISR_FILE_ERROR if isinstance(error, OSError)
                       else LDISR_BAD_ARGUMENT if isinstance(error, (TypeError, ValueError))
                       else LDISR_PYTHON_ERROR)
    text = (str(error) or type(error).__name__).encode(errors="replace")
    # Cut between characters.
    text = text[:MESSAGE_SIZE - 1].decode(errors="ignore").encode()
    return fail(context, status, text)


cdef int check_made(Context* context, void** made, const char* name) noexcept nogil:
    if not context or check_pointer(context, made, name):
        return status_of(context)
    made[0] = NULL
    return context.status


cdef void* new_handle(const void* view, size_t size) except NULL:
    """A copy of a struct that starts with its Python owner, which it keeps alive."""
    cdef void** handle = <void**>malloc(size)
    if not handle:
        raise MemoryError
    memcpy(handle, view, size)
    Py_INCREF(<object>handle[0])
    return handle


cdef void free_handle(void* handle) noexcept nogil:
    # A C++ host's static objects are destroyed after the interpreter.
    if handle and Py_IsInitialized():
        release((<void**>handle)[0])
    free(handle)


cdef void release(void* owner) noexcept with gil:
    Py_DECREF(<object>owner)


cdef object matrix_at(const void* data, cnp.npy_intp rows, cnp.npy_intp columns, int type_number):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_SimpleNewFromData(2, shape, type_number, <void*>data)


cdef ldisr_model* new_model(model) except NULL:
    if model is None:
        model = ldisr.model.Model.default()
    if not isinstance(model, ldisr.model.Model):
        raise TypeError(f"model is a {type(model).__name__}; expected an ldisr.Model or None")
    cdef faces.Model view = faces.Model(<void*>model, models_of(model))
    return <ldisr_model*>new_handle(&view, sizeof(view))


cdef int model_load(ldisr_context* handle, const char* path, ldisr_model** made) noexcept with gil:
    cdef Context* context = begin(handle)
    if check_made(context, <void**>made, "model"):
        return status_of(context)
    try:
        made[0] = new_model(ldisr.model.Model.load(os.fsdecode(path)) if path else None)
    except BaseException as error:
        failure(context, error)
    return context.status


cdef int model_from_object(ldisr_context* handle, void* given,
                           ldisr_model** made) noexcept with gil:
    cdef Context* context = begin(handle)
    if check_made(context, <void**>made, "model") or check_pointer(context, given, "object"):
        return status_of(context)
    try:
        made[0] = new_model(<object>given)
    except BaseException as error:
        failure(context, error)
    return context.status


cdef void model_free(ldisr_model* model) noexcept nogil:
    free_handle(model)


cdef int light_from_object(ldisr_context* handle, void* given, ldisr_light* out) noexcept with gil:
    cdef Context* context = begin(handle)
    cdef Light view
    if (not context or check_pointer(context, given, "object")
            or check_pointer(context, out, "light")):
        return status_of(context)
    try:
        light = ldisr.lighting.light.checked_light(<object>given, "object")
        view = light_of(light)
        if not check_range(context, view.count, "the number of lamps", 1, LDISR_MAX_LAMPS):
            lighting.report_light(view, light.azimuth, light.elevation, out)
    except BaseException as error:
        failure(context, error)
    return context.status


cdef int warp_new(ldisr_context* handle, const float* points, int32_t point_count,
                  const int32_t* triangles, int32_t triangle_count, int32_t width, int32_t height,
                  ldisr_warp** made) noexcept with gil:
    cdef Context* context = begin(handle)
    cdef kernels.Warp view
    if (check_made(context, <void**>made, "warp")
            or check_pointer(context, points, "reference_points")
            or check_pointer(context, triangles, "triangles")
            or check_range(context, point_count, "point_count", 1, 1e8)
            or check_range(context, triangle_count, "triangle_count", 1, 1e8)):
        return status_of(context)
    try:
        warp = ldisr.kernels.PiecewiseAffine(
            matrix_at(points, point_count, 2, cnp.NPY_FLOAT32),
            matrix_at(triangles, triangle_count, 3, cnp.NPY_INT32), (height, width))
        view = kernels.Warp(<void*>warp, mesh_of(warp))
        made[0] = <ldisr_warp*>new_handle(&view, sizeof(view))
    except BaseException as error:
        failure(context, error)
    return context.status


cdef void warp_free(ldisr_warp* warp) noexcept nogil:
    free_handle(warp)


cdef int solver_new(ldisr_context* handle, const double* basis, ptrdiff_t pixels, int32_t unknowns,
                    ldisr_solver** made) noexcept with gil:
    cdef Context* context = begin(handle)
    cdef kernels.Solver view
    if (check_made(context, <void**>made, "solver") or check_pointer(context, basis, "basis")
            or check_range(context, pixels, "pixels", 1, 1e12)
            or check_range(context, unknowns, "unknowns", 1, 1e6)):
        return status_of(context)
    try:
        solver = ldisr.kernels.NormalEquations(matrix_at(basis, pixels, unknowns, cnp.NPY_FLOAT64))
        view = kernels.Solver(<void*>solver, basis_of(solver))
        made[0] = <ldisr_solver*>new_handle(&view, sizeof(view))
    except BaseException as error:
        failure(context, error)
    return context.status


cdef void solver_free(ldisr_solver* solver) noexcept nogil:
    free_handle(solver)


cdef ldisr_api api = ldisr_api(
    version=LDISR_API_VERSION,
    context_new=context_new, context_free=contexts.context_free, message=contexts.message,
    model_load=model_load, model_from_object=model_from_object, model_free=model_free,
    landmark_count=faces.landmark_count, find_faces=faces.find_faces,
    fit_landmarks=faces.fit_landmarks,
    light_from_direction=lighting.light_from_direction, light_even=lighting.light_even,
    light_from_object=light_from_object, estimate_light=lighting.estimate_light,
    relight=lighting.relight,
    tracker_new=tracking.tracker_new, tracker_free=tracking.tracker_free,
    tracker_update=tracking.tracker_update,
    warp_new=warp_new, warp_free=warp_free, warp_to_reference=kernels.warp_to_reference,
    warp_from_reference=kernels.warp_from_reference, apply_ratio=kernels.apply_ratio,
    solver_new=solver_new, solver_free=solver_free, solve=kernels.solve,
    kalman_new=kalman.kalman_new, kalman_free=kalman.kalman_free,
    kalman_update=kalman.kalman_update, kalman_predict=kalman.kalman_predict,
    kalman_reset=kalman.kalman_reset)

VERSION = LDISR_API_VERSION
table = PyCapsule_New(&api, LDISR_CAPSULE_NAME, NULL)
