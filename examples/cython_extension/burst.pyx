"""A downstream extension: relights a burst of photos in one loop, without the GIL."""

from libc.stdint cimport uint8_t

from ldisr.capi cimport (
    LDISR_NO_FACE, LDISR_OK, LDISR_RGB, LDISR_UINT8, ldisr_api, ldisr_context, ldisr_image,
    ldisr_import, ldisr_light, ldisr_model, ldisr_packed_image,
)

cdef const ldisr_api* api = ldisr_import()


def relight_burst(uint8_t[:, :, :, ::1] photos, light, model=None):
    """Relight (N, H, W, 3) RGB `photos` in place, and return how many showed a face."""
    if photos.shape[3] != 3 or photos.strides[2] != 3 or not photos.size:
        raise ValueError("expected (N, H, W, 3) RGB photos")
    cdef ldisr_context* context = api.context_new()
    cdef ldisr_model* handle = NULL
    cdef ldisr_light lamps
    cdef ldisr_image image
    cdef Py_ssize_t relit = 0, i
    cdef int status
    try:
        check(context, api.model_from_object(context, <void*>model, &handle))
        check(context, api.light_from_object(context, <void*>light, &lamps))
        with nogil:
            for i in range(photos.shape[0]):
                image = ldisr_packed_image(&photos[i, 0, 0, 0], photos.shape[2], photos.shape[1],
                                           photos.strides[1], LDISR_RGB, LDISR_UINT8)
                status = api.relight(context, handle, &image, &lamps, NULL, NULL, NULL, &image)
                if status != LDISR_NO_FACE:
                    relit += check(context, status) == LDISR_OK
    finally:
        api.model_free(handle)
        api.context_free(context)
    return relit


cdef int check(const ldisr_context* context, int status) except -1 nogil:
    if status != LDISR_OK:
        with gil:
            raise ValueError(api.message(context).decode())
    return status
