"""The C interface for Cython. include/ldisr.h documents it; compile with `ldisr.get_include()`."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t


cdef extern from "ldisr.h" nogil:
    enum:
        LDISR_API_VERSION, LDISR_MAX_LAMPS, LDISR_LIGHT_COLORED
    enum:
        LDISR_OK, LDISR_OUT_OF_MEMORY, LDISR_BAD_ARGUMENT, LDISR_NO_FACE, LDISR_FILE_ERROR
        LDISR_PYTHON_ERROR
    enum:
        LDISR_UINT8, LDISR_UINT16, LDISR_FLOAT32, LDISR_FLOAT64
    enum:
        LDISR_GREY, LDISR_RGB, LDISR_BGR, LDISR_RGBA, LDISR_BGRA, LDISR_YUV420, LDISR_YUV420_FULL
        LDISR_YUV422, LDISR_YUV422_FULL, LDISR_YUV440, LDISR_YUV440_FULL, LDISR_YUV444
        LDISR_YUV444_FULL, LDISR_DETAILED
    enum:
        LDISR_BT601, LDISR_BT709, LDISR_BT2020, LDISR_YCGCO
    const char* LDISR_CAPSULE_NAME

    ctypedef struct ldisr_context
    ctypedef struct ldisr_model
    ctypedef struct ldisr_tracker
    ctypedef struct ldisr_relighter
    ctypedef struct ldisr_gallery
    ctypedef struct ldisr_warp
    ctypedef struct ldisr_solver
    ctypedef struct ldisr_kalman

    ctypedef struct ldisr_image:
        void* data
        int32_t width, height, format, type
        ptrdiff_t row_stride, pixel_stride, channel_stride
        uint8_t* u
        uint8_t* v
        ptrdiff_t chroma_row_stride, chroma_pixel_stride
        int32_t bits, matrix
        float gamma

    ctypedef struct ldisr_matrix:
        const void* data
        int32_t type
        ptrdiff_t rows, columns, row_stride, column_stride

    ctypedef struct ldisr_lamp:
        float[3] direction
        float weight
        int32_t soft
        float[3] color

    ctypedef struct ldisr_light:
        float azimuth, elevation, fill
        int32_t lamp_count
        ldisr_lamp[LDISR_MAX_LAMPS] lamps
        int32_t kind
        float[3] fill_color
        float[8][3] fill_harmonics

    ctypedef struct ldisr_light_report:
        float uniformity, exposure, cast, clipped, confidence
        float[3] color
        float illumination_uniformity, luminance_mean, luminance_variance, under_exposure
        float over_exposure, dynamic_range, natural_color

    ctypedef struct ldisr_face:
        const float* landmarks
        int32_t landmark_count
        float[4] box
        float confidence, yaw, pitch, roll
        uint32_t[4] hidden

    ctypedef struct ldisr_track:
        int64_t id
        ldisr_face face
        ldisr_light light
        const float* identity
        int32_t identity_size
        int64_t former_id

    ctypedef struct ldisr_match:
        const char* name
        int32_t person
        float score

    ctypedef struct ldisr_relight_options:
        float strength, exposure, gamma

    ctypedef struct ldisr_tracker_options:
        int32_t max_faces
        float min_size, gamma
        int32_t smooth

    ctypedef struct ldisr_relighter_options:
        int32_t max_faces
        float min_size, gamma, fade
        int32_t fast

    ctypedef struct ldisr_look:
        const ldisr_light* light
        const ldisr_light* source
        float strength, exposure
        int32_t enhance

    const ldisr_relighter_options LDISR_RELIGHTER_DEFAULTS \
        "((ldisr_relighter_options)LDISR_RELIGHTER_DEFAULTS)"
    const ldisr_look LDISR_LOOK_DEFAULTS "((ldisr_look)LDISR_LOOK_DEFAULTS)"
    const float LDISR_GAMMA_SRGB, LDISR_GAMMA_PQ, LDISR_GAMMA_HLG
    const float LDISR_GAMMA_DISPLAY_P3, LDISR_GAMMA_ADOBE_RGB, LDISR_GAMMA_PROPHOTO
    const ldisr_relight_options LDISR_RELIGHT_DEFAULTS \
        "((ldisr_relight_options)LDISR_RELIGHT_DEFAULTS)"
    const ldisr_tracker_options LDISR_TRACKER_DEFAULTS \
        "((ldisr_tracker_options)LDISR_TRACKER_DEFAULTS)"

    ctypedef struct ldisr_api:
        int32_t version

        ldisr_context* (*context_new)() noexcept nogil
        void (*context_free)(ldisr_context* context) noexcept nogil
        const char* (*message)(const ldisr_context* context) noexcept nogil

        int (*model_load)(ldisr_context* context, const char* path,
                          ldisr_model** model) noexcept nogil
        int (*model_from_object)(ldisr_context* context, void* given,
                                 ldisr_model** model) noexcept nogil
        void (*model_free)(ldisr_model* model) noexcept nogil
        int32_t (*landmark_count)(const ldisr_model* model) noexcept nogil

        int (*find_faces)(ldisr_context* context, const ldisr_model* model,
                          const ldisr_image* image, float min_size, const ldisr_face** faces,
                          int32_t* count) noexcept nogil
        int (*fit_landmarks)(ldisr_context* context, const ldisr_model* model,
                             const ldisr_image* image, const float* box, float* landmarks,
                             ldisr_face* face) noexcept nogil

        int (*light_from_direction)(ldisr_context* context, double azimuth, double elevation,
                                    double ambient, ldisr_light* light) noexcept nogil
        int (*light_even)(ldisr_context* context, ldisr_light* light) noexcept nogil
        int (*light_from_object)(ldisr_context* context, void* given,
                                 ldisr_light* light) noexcept nogil
        int (*estimate_light)(ldisr_context* context, const ldisr_model* model,
                              const ldisr_image* image, const float* landmarks, float gamma,
                              ldisr_light* light) noexcept nogil
        int (*relight)(ldisr_context* context, const ldisr_model* model, const ldisr_image* image,
                       const ldisr_light* light, const float* landmarks, const ldisr_light* source,
                       const ldisr_relight_options* options, const ldisr_image* out) noexcept nogil

        int (*tracker_new)(ldisr_context* context, const ldisr_model* model,
                           const ldisr_tracker_options* options,
                           ldisr_tracker** tracker) noexcept nogil
        void (*tracker_free)(ldisr_tracker* tracker) noexcept nogil
        int (*tracker_update)(ldisr_context* context, ldisr_tracker* tracker,
                              const ldisr_image* frame, double timestamp,
                              const ldisr_track** tracks, int32_t* count) noexcept nogil

        int (*warp_new)(ldisr_context* context, const float* reference_points, int32_t point_count,
                        const int32_t* triangles, int32_t triangle_count, int32_t width,
                        int32_t height, ldisr_warp** warp) noexcept nogil
        void (*warp_free)(ldisr_warp* warp) noexcept nogil
        int (*warp_to_reference)(ldisr_context* context, const ldisr_warp* warp,
                                 const ldisr_image* image, const float* points,
                                 const ldisr_image* out) noexcept nogil
        int (*warp_from_reference)(ldisr_context* context, const ldisr_warp* warp,
                                   const ldisr_image* texture, const float* points,
                                   const ldisr_image* out) noexcept nogil

        int (*apply_ratio)(ldisr_context* context, const ldisr_image* image,
                           const ldisr_image* ratio, const ldisr_image* out) noexcept nogil

        int (*solver_new)(ldisr_context* context, const double* basis, ptrdiff_t pixels,
                          int32_t unknowns, ldisr_solver** solver) noexcept nogil
        void (*solver_free)(ldisr_solver* solver) noexcept nogil
        int (*solve)(ldisr_context* context, const ldisr_solver* solver, const ldisr_matrix* images,
                     const ldisr_matrix* weights, const double* low, const double* high,
                     double* solutions) noexcept nogil

        int (*kalman_new)(ldisr_context* context, ptrdiff_t count, const int32_t* order,
                          const double* process_noise, const double* measurement_noise,
                          ldisr_kalman** bank) noexcept nogil
        void (*kalman_free)(ldisr_kalman* bank) noexcept nogil
        int (*kalman_update)(ldisr_context* context, ldisr_kalman* bank, const double* measurement,
                             double dt, double noise_scale, double* positions) noexcept nogil
        int (*kalman_predict)(ldisr_context* context, const ldisr_kalman* bank, double dt,
                              double* positions) noexcept nogil
        int (*kalman_reset)(ldisr_context* context, ldisr_kalman* bank) noexcept nogil

        int (*relight_people)(ldisr_context* context, const ldisr_model* model,
                              const ldisr_image* image, const ldisr_light* light,
                              const float* landmarks, const ldisr_light* source,
                              const ldisr_relight_options* options,
                              const ldisr_image* out) noexcept nogil
        int (*enhance)(ldisr_context* context, const ldisr_model* model, const ldisr_image* image,
                       const float* landmarks, const ldisr_light* light, float strength,
                       float gamma, const ldisr_image* out) noexcept nogil
        int (*estimate_person_light)(ldisr_context* context, const ldisr_model* model,
                                     const ldisr_image* image, const float* landmarks, float gamma,
                                     ldisr_light* light) noexcept nogil
        int (*assess_light)(ldisr_context* context, const ldisr_model* model,
                            const ldisr_image* image, const float* landmarks, float gamma,
                            ldisr_light_report* report) noexcept nogil
        int (*model_from_memory)(ldisr_context* context, const void* data, size_t size,
                                 ldisr_model** model) noexcept nogil
        int (*light_tint)(ldisr_context* context, ldisr_light* light,
                          const float* color) noexcept nogil
        int (*color_from_kelvins)(ldisr_context* context, double kelvins,
                                  float* color) noexcept nogil

        int (*relighter_new)(ldisr_context* context, const ldisr_model* model,
                             const ldisr_relighter_options* options,
                             ldisr_relighter** relighter) noexcept nogil
        void (*relighter_free)(ldisr_relighter* relighter) noexcept nogil
        int (*relighter_update)(ldisr_context* context, ldisr_relighter* relighter,
                                const ldisr_image* frame, double timestamp, const ldisr_look* look,
                                const ldisr_image* out, int32_t* people) noexcept nogil
        int (*gallery_new)(ldisr_context* context, const ldisr_model* model, const char* path,
                           ldisr_gallery** gallery) noexcept nogil
        void (*gallery_free)(ldisr_gallery* gallery) noexcept nogil
        int32_t (*gallery_size)(const ldisr_gallery* gallery) noexcept nogil
        const char* (*gallery_name)(const ldisr_gallery* gallery, int32_t person) noexcept nogil
        int (*gallery_enroll)(ldisr_context* context, ldisr_gallery* gallery, const char* name,
                              const ldisr_image* image, const float* landmarks) noexcept nogil
        int (*gallery_remove)(ldisr_context* context, ldisr_gallery* gallery,
                              const char* name) noexcept nogil
        int (*gallery_identify)(ldisr_context* context, const ldisr_gallery* gallery,
                                const ldisr_image* image, const float* landmarks, double threshold,
                                ldisr_match* match, float* scores) noexcept nogil
        int (*tracker_name)(ldisr_context* context, ldisr_tracker* tracker,
                            const ldisr_gallery* gallery, const ldisr_image* frame,
                            double threshold, const ldisr_match** matches) noexcept nogil

    int32_t ldisr_channels(int32_t format)
    ldisr_image ldisr_packed_image(void* data, int32_t width, int32_t height, ptrdiff_t row_stride,
                                   int32_t format, int32_t type)
    ldisr_image ldisr_i420_image(uint8_t* y, uint8_t* u, uint8_t* v, int32_t width, int32_t height,
                                 ptrdiff_t y_stride, ptrdiff_t chroma_stride)
    ldisr_image ldisr_nv12_image(uint8_t* y, uint8_t* uv, int32_t width, int32_t height,
                                 ptrdiff_t y_stride, ptrdiff_t uv_stride)
    ldisr_image ldisr_yuyv_image(uint8_t* data, int32_t width, int32_t height, ptrdiff_t row_stride)
    ldisr_image ldisr_p010_image(uint16_t* y, uint16_t* uv, int32_t width, int32_t height,
                                 ptrdiff_t y_stride, ptrdiff_t uv_stride)


cdef extern from "ldisr.h":
    const ldisr_api* ldisr_import() except NULL
