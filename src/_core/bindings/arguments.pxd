"""From Python's arguments to the core's structs, and from its status to exceptions."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport PyObject
from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memcpy

from _core.base.image cimport Image
from _core.base.levels cimport bits_in_use
from _core.base.scratch cimport Scratch
from _core.base.status cimport OUT_OF_MEMORY
from _core.base.transfer cimport ADOBE_RGB, DISPLAY_P3, GAMUT_CODES, HLG, PQ, PROPHOTO, SRGB
from _core.capi.context cimport begin, context_free, context_new, message
from _core.capi.images cimport view_of_image
from _core.faces.locate cimport is_hidden
from ldisr.capi cimport (
    LDISR_BGR, LDISR_BGRA, LDISR_DETAILED, LDISR_FILE_ERROR, LDISR_GREY, LDISR_NO_FACE, LDISR_OK,
    LDISR_OUT_OF_MEMORY, LDISR_RGB, LDISR_RGBA, LDISR_YUV420, LDISR_YUV422, LDISR_YUV440,
    LDISR_YUV444, ldisr_context, ldisr_image, ldisr_packed_image,
)


cdef extern from "Python.h":
    PyObject* PyThreadState_GetDict()


cdef inline ldisr_image public_array(cnp.ndarray array) noexcept:
    """`array` is from `frames.checked_pixels`."""
    cdef Py_ssize_t channels = 1 if cnp.PyArray_NDIM(array) == 2 else cnp.PyArray_DIM(array, 2)
    cdef ldisr_image image = ldisr_packed_image(
        cnp.PyArray_DATA(array), cnp.PyArray_DIM(array, 1), cnp.PyArray_DIM(array, 0), 0,
        LDISR_GREY if channels == 1 else LDISR_RGB if channels == 3 else LDISR_RGBA,
        cnp.PyArray_ITEMSIZE(array))
    image.row_stride, image.pixel_stride = stride_of(array, 0), stride_of(array, 1)
    if channels > 1:
        image.channel_stride = stride_of(array, 2)
    return image


cdef inline ldisr_image public_image(object frame) except *:
    """`frame` is a `frames.Frame`."""
    pixels, bgr, u, v, limited_range, bits, matrix, gamma = frame
    cdef ldisr_image image = public_array(pixels)
    cdef bint narrow, low
    if u is not None:
        image.u, image.v = <uint8_t*>cnp.PyArray_DATA(u), <uint8_t*>cnp.PyArray_DATA(v)
        image.chroma_row_stride, image.chroma_pixel_stride = stride_of(u, 0), stride_of(u, 1)
        narrow, low = cnp.PyArray_DIM(u, 1) < image.width, cnp.PyArray_DIM(u, 0) < image.height
        image.format = ((LDISR_YUV420 if low else LDISR_YUV422) if narrow
                        else LDISR_YUV440 if low else LDISR_YUV444) + (not limited_range)
    elif bgr and image.format != LDISR_GREY:
        image.format = LDISR_BGR if image.format == LDISR_RGB else LDISR_BGRA
    image.format += LDISR_DETAILED
    image.bits, image.matrix, image.gamma = bits or 0, matrix, gamma_of(gamma)
    return image


cdef inline Image image_of(object frame) except *:
    """For a private step."""
    cdef ldisr_image given = public_image(frame)
    cdef Image image = view_of_image(&given)
    image.bits = given.bits or bits_in_use(&image)
    return image


cdef inline Py_ssize_t stride_of(cnp.ndarray array, int axis) noexcept:
    """NumPy lets an axis of length 1 have any stride."""
    if cnp.PyArray_DIM(array, axis) < 2:
        return cnp.PyArray_ITEMSIZE(array)
    return cnp.PyArray_STRIDE(array, axis)


cdef inline float gamma_of(object gamma) except? 0:
    """A checked `gamma=` argument, as `transfer_of` takes it."""
    if not isinstance(gamma, str):
        return gamma
    if gamma in ("srgb", "pq", "hlg"):
        return -<int>(SRGB if gamma == "srgb" else PQ if gamma == "pq" else HLG)
    return -<int>GAMUT_CODES - <int>(DISPLAY_P3 if gamma == "display-p3"
                                     else ADOBE_RGB if gamma == "adobe-rgb" else PROPHOTO)


cdef inline void* data_of(object array, int type_number) except? NULL:
    if not (cnp.PyArray_Check(array) and cnp.PyArray_TYPE(array) == type_number
            and cnp.PyArray_ISCARRAY_RO(array)):
        raise TypeError("the core was given an array of the wrong type or layout")
    return cnp.PyArray_DATA(array)


cdef inline float* floats_of(object array) except? NULL:
    return <float*>data_of(array, cnp.NPY_FLOAT32)


cdef inline float* values_of(object array, Py_ssize_t size) except NULL:
    cdef float* values = floats_of(array)
    if cnp.PyArray_SIZE(array) != size:
        raise ValueError(f"the core was given {array.size} values where it needs {size}")
    return values


cdef inline int* ints_of(object array) except? NULL:
    return <int*>data_of(array, cnp.NPY_INT32)


cdef inline object copy_of(const float* values, tuple shape):
    cdef cnp.npy_intp[4] lengths
    cdef int i
    for i in range(len(shape)):
        lengths[i] = shape[i]
    array = cnp.PyArray_EMPTY(len(shape), lengths, cnp.NPY_FLOAT32, False)
    memcpy(cnp.PyArray_DATA(array), values, cnp.PyArray_NBYTES(array))
    return array


cdef inline int checked(int status) except -1:
    """For the status of a private step."""
    if status == OUT_OF_MEMORY:
        raise MemoryError("no memory for the core's working buffers")
    return status


cdef inline int succeeded(int status) except -1:
    """For the status of a call that was given `thread_context()`."""
    if status == LDISR_OK:
        return status
    from ldisr import errors

    kinds = {LDISR_OUT_OF_MEMORY: MemoryError, LDISR_NO_FACE: errors.NoFaceError,
             LDISR_FILE_ERROR: errors.FileError}
    raise kinds.get(status, errors.InputError)(message(thread_context()).decode("utf-8", "replace"))


cdef inline ldisr_context* thread_context() except NULL:
    """This thread's working memory and last message, which are freed when the thread ends."""
    cdef dict state = <dict>PyThreadState_GetDict()
    capsule = state.get("ldisr.context")
    cdef ldisr_context* context
    if capsule is None:
        context = context_new()
        if not context:
            raise MemoryError
        capsule = state["ldisr.context"] = PyCapsule_New(context, NULL, _drop_context)
    return <ldisr_context*>PyCapsule_GetPointer(capsule, NULL)


cdef inline Scratch* thread_scratch() except NULL:
    return &begin(thread_context()).scratch


cdef inline void _drop_context(object capsule) noexcept:
    context_free(<ldisr_context*>PyCapsule_GetPointer(capsule, NULL))


cdef inline object flags_of(const uint32_t* hidden, int count):
    """A face's hidden points, as booleans."""
    cdef cnp.npy_intp length = count
    flags = cnp.PyArray_EMPTY(1, &length, cnp.NPY_BOOL, 0)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(flags)
    cdef int i
    for i in range(count):
        out[i] = is_hidden(hidden, i)
    return flags
