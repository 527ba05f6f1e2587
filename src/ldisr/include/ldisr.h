/* The C interface of ldisr, for C99 and C++11 or later. `ldisr.get_include()` names this folder.
 *
 * Every call goes through a table. A program that links libldisr gets it from `ldisr_get_api`, and
 * needs no Python. One that runs Python may instead link nothing and call `ldisr_import`, which
 * exists if Python.h is included first.
 *
 * In the table of `ldisr_import`, calls marked GIL take the interpreter's lock themselves, from any
 * thread, and the others never touch the interpreter. In the other table, calls marked PYTHON fail
 * with LDISR_PYTHON_ERROR. Free a handle through the table that made it.
 *
 * Models, warps and solvers never change, so threads may share them. A context, a tracker, a
 * relighter or a Kalman bank serves one thread at a time.
 *
 * Points are (x, y) pairs, with the top-left pixel's centre at (0, 0). Angles are in degrees.
 */
#ifndef LDISR_H
#define LDISR_H

#include <stddef.h>
#include <stdint.h>

/* A program gets the table and the structs of the version that it was compiled with. */
#define LDISR_API_VERSION 2
#define LDISR_CAPSULE_NAME "ldisr.api"
#define LDISR_MAX_LAMPS 32

/* A `reserved` field is room to grow. Calls that give a struct zero it, and none reads it: a later
 * version will count new fields only where a marker says so, as LDISR_DETAILED does. */

#ifdef __cplusplus
extern "C" {
#endif

/* What every call that takes a context returns. `message` gives the cause of a failure. */
enum {
    LDISR_OK = 0,
    LDISR_OUT_OF_MEMORY = -1,
    LDISR_BAD_ARGUMENT = -2,
    LDISR_NO_FACE = -3,
    LDISR_FILE_ERROR = -4,
    LDISR_PYTHON_ERROR = -5
};

/* A sample's type, which is also its size in bytes. Float pixels run from 0 to 1. */
enum { LDISR_UINT8 = 1, LDISR_UINT16 = 2, LDISR_FLOAT32 = 4, LDISR_FLOAT64 = 8 };

/* An image's format. YUV has luma from 16 to 235, times 2 ^ (bits - 8), unless it is FULL. */
enum {
    LDISR_GREY = 1,
    LDISR_RGB = 2,
    LDISR_BGR = 3,
    LDISR_RGBA = 4,
    LDISR_BGRA = 5,
    LDISR_YUV420 = 6,
    LDISR_YUV420_FULL = 7,
    LDISR_YUV422 = 8,
    LDISR_YUV422_FULL = 9,
    LDISR_YUV440 = 10,
    LDISR_YUV440_FULL = 11,
    LDISR_YUV444 = 12,
    LDISR_YUV444_FULL = 13,
    /* Add this to a format to have the image's details read. */
    LDISR_DETAILED = 0x100
};

enum { LDISR_BT601, LDISR_BT709, LDISR_BT2020, LDISR_YCGCO };

/* Working memory, which only grows, and the last failure's message. Make one for each thread. */
typedef struct ldisr_context ldisr_context;
typedef struct ldisr_model ldisr_model;
typedef struct ldisr_tracker ldisr_tracker;
typedef struct ldisr_relighter ldisr_relighter;
typedef struct ldisr_gallery ldisr_gallery;
typedef struct ldisr_warp ldisr_warp;
typedef struct ldisr_solver ldisr_solver;
typedef struct ldisr_kalman ldisr_kalman;

/* A view of the caller's pixels. Strides are in bytes and may be negative; samples are aligned. */
typedef struct ldisr_image {
    void *data; /* the top-left pixel's first channel, or its luma */
    int32_t width, height, format, type;
    ptrdiff_t row_stride, pixel_stride, channel_stride;
    uint8_t *u, *v; /* YUV only, of the luma's type. A halved side is rounded up. */
    ptrdiff_t chroma_row_stride, chroma_pixel_stride;
    /* The details, each 0 without LDISR_DETAILED. */
    int32_t bits;   /* the low bits in use in LDISR_UINT16; YUV needs them, and P010 has 16 */
    int32_t matrix; /* of YUV */
    float gamma;    /* the image's own, which takes the place of a call's 2.2 */
    int32_t reserved[5];
} ldisr_image;

/* A view of flattened images, one a row, of any sample type. Strides are in bytes. */
typedef struct ldisr_matrix {
    const void *data;
    int32_t type;
    ptrdiff_t rows, columns, row_stride, column_stride;
} ldisr_matrix;

typedef struct ldisr_lamp {
    float direction[3]; /* a unit vector towards the lamp: x right, y up, z to the camera */
    float weight;
    int32_t soft;
    float color[3]; /* linear RGB that multiplies the weight; read only in a coloured light */
    float reserved[4];
} ldisr_lamp;

/* In a light's `kind`: its lamps' colours, `fill_color` and `fill_harmonics` count. With any other
 * value they are never read and may be left unset, and the light is white with an even fill. */
#define LDISR_LIGHT_COLORED 0x4c64c0a7

/* A plain value. To mix lights, append their lamps and add their fills; `fill_color` and
 * `fill_harmonics` become means, weighted by the fills. Calls that give a light set every field. */
typedef struct ldisr_light {
    float azimuth, elevation; /* of the key light; reported, never read */
    float fill;               /* the even light, in the unit of the weights */
    int32_t lamp_count;
    ldisr_lamp lamps[LDISR_MAX_LAMPS];
    int32_t kind;
    float fill_color[3];
    /* How the fill varies with direction, or zeros: rows 1 to 8 of its radiance's spherical
     * harmonics, in RGB, divided by `fill` and by the square root of 4 pi. */
    float fill_harmonics[8][3];
    float reserved[16];
} ldisr_light;

/* As `ldisr.LightReport`. The fields after `color` are its `iso`. */
typedef struct ldisr_light_report {
    float uniformity, exposure, cast, clipped, confidence;
    float color[3];
    float illumination_uniformity, luminance_mean, luminance_variance, under_exposure;
    float over_exposure, dynamic_range, natural_color;
    float reserved[9];
} ldisr_light_report;

typedef struct ldisr_face {
    const float *landmarks;
    int32_t landmark_count;
    float box[4]; /* x, y, width, height */
    float confidence, yaw, pitch, roll;
    uint32_t hidden[4]; /* bit i % 32 of word i / 32: point i is covered or out of sight */
    int32_t reserved[5];
} ldisr_face;

typedef struct ldisr_track {
    int64_t id;
    ldisr_face face;
    ldisr_light light;     /* filtered: as the source of `relight`, it does not flicker */
    const float *identity; /* corrected and filtered: compare two by their cosine */
    int32_t identity_size;
    int64_t former_id; /* the id that it had until it was known again, or 0 */
    int32_t reserved[12];
} ldisr_track;

typedef struct ldisr_match {
    const char *name; /* NULL for a stranger. It is the gallery's, until that person is removed */
    int32_t person;   /* their place in the gallery, or -1 */
    float score;
    int32_t reserved[4];
} ldisr_match;

/* Any `gamma` is a power from 0.2 to 5, or one of these transfer curves. */
#define LDISR_GAMMA_SRGB (-13.0f)
#define LDISR_GAMMA_PQ (-16.0f)
#define LDISR_GAMMA_HLG (-18.0f)
/* Or one of these colour spaces, each with its own curve. */
#define LDISR_GAMMA_DISPLAY_P3 (-257.0f)
#define LDISR_GAMMA_ADOBE_RGB (-258.0f)
#define LDISR_GAMMA_PROPHOTO (-259.0f)

/* As the parameters of `ldisr.relight`. NULL options mean the defaults. */
typedef struct ldisr_relight_options {
    float strength, exposure, gamma;
    int32_t reserved[13];
} ldisr_relight_options;
#define LDISR_RELIGHT_DEFAULTS {1.0f, 0.0f, 2.2f, {0}}

/* As the parameters of `ldisr.Tracker`; a `min_size` of 0 lets it choose. */
typedef struct ldisr_tracker_options {
    int32_t max_faces;
    float min_size, gamma;
    int32_t smooth;
    int32_t reserved[12];
} ldisr_tracker_options;
#define LDISR_TRACKER_DEFAULTS {1, 0.0f, 2.2f, 1, {0}}

/* As the parameters of `ldisr.Relighter`; a `min_size` of 0 lets it choose. */
typedef struct ldisr_relighter_options {
    int32_t max_faces;
    float min_size, gamma, fade;
    int32_t fast;
    int32_t reserved[11];
} ldisr_relighter_options;
#define LDISR_RELIGHTER_DEFAULTS {32, 0.0f, 2.2f, 0.25f, 0, {0}}

/* What a relighter does to a frame. Any of it may change from one frame to the next. */
typedef struct ldisr_look {
    const ldisr_light *light;  /* NULL: even light, or with `enhance` each person's own, filled */
    const ldisr_light *source; /* NULL: it is read from each person */
    float strength, exposure;
    int32_t enhance; /* also set the whole picture's exposure and white balance */
    int32_t reserved[13];
} ldisr_look;
#define LDISR_LOOK_DEFAULTS {NULL, NULL, 1.0f, 0.0f, 0, {0}}

/* Each call does what its Python namesake does. A pointer may be NULL only where it says so, and
 * in the `_free` calls. An output may overlap an input. A refused call writes no pixel. */
typedef struct ldisr_api {
    int32_t version;

    /* NULL if there is no memory. */
    ldisr_context *(*context_new)(void);
    void (*context_free)(ldisr_context *context);
    /* One line of UTF-8 on the context's last call, empty if it succeeded. */
    const char *(*message)(const ldisr_context *context);

    /* GIL. A NULL `path` gives the default model. */
    int (*model_load)(ldisr_context *context, const char *path, ldisr_model **model);
    /* GIL, PYTHON. `object` is the PyObject of an `ldisr.Model`, or of None for the default. */
    int (*model_from_object)(ldisr_context *context, void *object, ldisr_model **model);
    /* GIL. Free a model's trackers first. */
    void (*model_free)(ldisr_model *model);
    /* The number of points that every `landmarks` argument holds: 68 in the default model. */
    int32_t (*landmark_count)(const ldisr_model *model);

    /* Largest first. They belong to the context, until its next `find_faces`. With a `min_size`
     * of 0 it chooses the smallest face sought. */
    int (*find_faces)(ldisr_context *context, const ldisr_model *model, const ldisr_image *image,
                      float min_size, const ldisr_face **faces, int32_t *count);
    /* Fills `landmarks`, to which `face` then points. `box` is x, y, width, height. */
    int (*fit_landmarks)(ldisr_context *context, const ldisr_model *model,
                         const ldisr_image *image, const float *box, float *landmarks,
                         ldisr_face *face);

    int (*light_from_direction)(ldisr_context *context, double azimuth, double elevation,
                                double ambient, ldisr_light *light);
    /* The light that `ldisr.normalize` relights to. */
    int (*light_even)(ldisr_context *context, ldisr_light *light);
    /* GIL, PYTHON. `object` is the PyObject of an `ldisr.Light`. */
    int (*light_from_object)(ldisr_context *context, void *object, ldisr_light *light);
    /* By the average head, and white: this is Python's `fast=True`. With NULL `landmarks`, that on
     * the largest face. */
    int (*estimate_light)(ldisr_context *context, const ldisr_model *model,
                          const ldisr_image *image, const float *landmarks, float gamma,
                          ldisr_light *light);
    /* Relights one face, or with NULL `landmarks` every face found, as an average head: this is
     * Python's `fast=True`. A NULL `source` is estimated. `out` has the image's size, format and
     * type; `image` itself is the fastest. */
    int (*relight)(ldisr_context *context, const ldisr_model *model, const ldisr_image *image,
                   const ldisr_light *light, const float *landmarks, const ldisr_light *source,
                   const ldisr_relight_options *options, const ldisr_image *out);

    /* `options` may be NULL. */
    int (*tracker_new)(ldisr_context *context, const ldisr_model *model,
                       const ldisr_tracker_options *options, ldisr_tracker **tracker);
    void (*tracker_free)(ldisr_tracker *tracker);
    /* Largest first. They belong to the tracker, until its next update. `timestamp` is in seconds,
     * or NaN if there is none. */
    int (*tracker_update)(ldisr_context *context, ldisr_tracker *tracker, const ldisr_image *frame,
                          double timestamp, const ldisr_track **tracks, int32_t *count);

    /* `triangles` holds three indices each. The arrays are copied. */
    int (*warp_new)(ldisr_context *context, const float *reference_points, int32_t point_count,
                    const int32_t *triangles, int32_t triangle_count, int32_t width,
                    int32_t height, ldisr_warp **warp);
    void (*warp_free)(ldisr_warp *warp);
    /* Neither direction takes YUV. Both images have one format and type. */
    int (*warp_to_reference)(ldisr_context *context, const ldisr_warp *warp,
                             const ldisr_image *image, const float *points,
                             const ldisr_image *out);
    int (*warp_from_reference)(ldisr_context *context, const ldisr_warp *warp,
                               const ldisr_image *texture, const float *points,
                               const ldisr_image *out);

    /* `ratio` is FLOAT32: GREY, or three channels in the order of the image's (RGB for YUV). */
    int (*apply_ratio)(ldisr_context *context, const ldisr_image *image, const ldisr_image *ratio,
                       const ldisr_image *out);

    /* GIL, PYTHON. `basis` has a row of `unknowns` values for each pixel, and is copied. */
    int (*solver_new)(ldisr_context *context, const double *basis, ptrdiff_t pixels,
                      int32_t unknowns, ldisr_solver **solver);
    /* GIL. */
    void (*solver_free)(ldisr_solver *solver);
    /* Writes a row of unknowns for each image. `weights` is NULL, or has a row for each image or
     * one for all. `low` and `high` are each NULL, or a bound for every unknown. */
    int (*solve)(ldisr_context *context, const ldisr_solver *solver, const ldisr_matrix *images,
                 const ldisr_matrix *weights, const double *low, const double *high,
                 double *solutions);

    /* Every array of a bank holds `count` values. These three are copied. */
    int (*kalman_new)(ldisr_context *context, ptrdiff_t count, const int32_t *order,
                      const double *process_noise, const double *measurement_noise,
                      ldisr_kalman **bank);
    void (*kalman_free)(ldisr_kalman *bank);
    /* A NULL `measurement` is missing altogether. */
    int (*kalman_update)(ldisr_context *context, ldisr_kalman *bank, const double *measurement,
                         double dt, double noise_scale, double *positions);
    int (*kalman_predict)(ldisr_context *context, const ldisr_kalman *bank, double dt,
                          double *positions);
    int (*kalman_reset)(ldisr_context *context, ldisr_kalman *bank);

    /* From version 2. */

    /* As `relight` here, but whole people, as `ldisr.relight` does by default. */
    int (*relight_people)(ldisr_context *context, const ldisr_model *model,
                          const ldisr_image *image, const ldisr_light *light,
                          const float *landmarks, const ldisr_light *source,
                          const ldisr_relight_options *options, const ldisr_image *out);
    /* `landmarks` and `out` are as for `relight`. A NULL `light` adds fill to each person's own. */
    int (*enhance)(ldisr_context *context, const ldisr_model *model, const ldisr_image *image,
                   const float *landmarks, const ldisr_light *light, float strength, float gamma,
                   const ldisr_image *out);
    /* As `estimate_light` here, but by the person's own shape and with the light's colour, as
     * `ldisr.estimate_light` does by default. */
    int (*estimate_person_light)(ldisr_context *context, const ldisr_model *model,
                                 const ldisr_image *image, const float *landmarks, float gamma,
                                 ldisr_light *light);
    /* With NULL `landmarks`, of the largest face. */
    int (*assess_light)(ldisr_context *context, const ldisr_model *model, const ldisr_image *image,
                        const float *landmarks, float gamma, ldisr_light_report *report);
    /* Uses a model file's bytes where they lie, if `data` is a multiple of 64 as a mapping's is.
     * They must not change until the model is freed. */
    int (*model_from_memory)(ldisr_context *context, const void *data, size_t size,
                             ldisr_model **model);

    /* Multiplies the colours of a light's lamps and fill by linear RGB, and makes them count. */
    int (*light_tint)(ldisr_context *context, ldisr_light *light, const float *color);
    /* Fills three values. `kelvins` runs from 1,000 to 20,000, and 6,500 is white. */
    int (*color_from_kelvins)(ldisr_context *context, double kelvins, float *color);

    /* `options` may be NULL. Free a model's relighters before it. */
    int (*relighter_new)(ldisr_context *context, const ldisr_model *model,
                         const ldisr_relighter_options *options, ldisr_relighter **relighter);
    void (*relighter_free)(ldisr_relighter *relighter);
    /* Tracks, lights, holds and fades, with no delay. `timestamp` is as for `tracker_update`, and
     * `out` as for `relight`. `look` may be NULL; so may `people`, which gets the number lit. */
    int (*relighter_update)(ldisr_context *context, ldisr_relighter *relighter,
                            const ldisr_image *frame, double timestamp, const ldisr_look *look,
                            const ldisr_image *out, int32_t *people);

    /* With a NULL `path`, an empty one; or else a copy of what `ldisr.Gallery.save` wrote. Free it
     * before its model. Threads may share it while none enrols or removes. The library runs no
     * ONNX file, so it matches as if the gallery had no `embedding`. */
    int (*gallery_new)(ldisr_context *context, const ldisr_model *model, const char *path,
                       ldisr_gallery **gallery);
    void (*gallery_free)(ldisr_gallery *gallery);
    /* The number of people, and each one's name in the order of enrolment; NULL past the last. */
    int32_t (*gallery_size)(const ldisr_gallery *gallery);
    const char *(*gallery_name)(const ldisr_gallery *gallery, int32_t person);
    /* Names are UTF-8. With NULL `landmarks`, the image's only face, apart from bystanders. */
    int (*gallery_enroll)(ldisr_context *context, ldisr_gallery *gallery, const char *name,
                          const ldisr_image *image, const float *landmarks);
    int (*gallery_remove)(ldisr_context *context, ldisr_gallery *gallery, const char *name);
    /* With NULL `landmarks`, the largest face. A `threshold` of NaN is the gallery's own. `match`
     * has the best score also for a stranger. `scores` is NULL, or gets one for each person. */
    int (*gallery_identify)(ldisr_context *context, const ldisr_gallery *gallery,
                            const ldisr_image *image, const float *landmarks, double threshold,
                            ldisr_match *match, float *scores);
    /* Call it after each `tracker_update`, with the same frame, for a match for each track. They
     * belong to the tracker, until the next call. A track without a name has a score of 0. */
    int (*tracker_name)(ldisr_context *context, ldisr_tracker *tracker,
                        const ldisr_gallery *gallery, const ldisr_image *frame, double threshold,
                        const ldisr_match **matches);

    /* Later versions add their calls here. */
} ldisr_api;

/* Pass LDISR_API_VERSION. NULL if the library is older than that, and for version 1. */
const ldisr_api *ldisr_get_api(int32_t version);

static inline int32_t ldisr_channels(int32_t format) {
    format &= ~LDISR_DETAILED;
    if (format == LDISR_RGBA || format == LDISR_BGRA) return 4;
    return format == LDISR_RGB || format == LDISR_BGR ? 3 : 1;
}

/* Pixels that follow each other in a row. A `row_stride` of 0 means rows without padding. */
static inline ldisr_image ldisr_packed_image(void *data, int32_t width, int32_t height,
                                             ptrdiff_t row_stride, int32_t format, int32_t type) {
    ptrdiff_t pixel = (ptrdiff_t)ldisr_channels(format) * type;
    ldisr_image image = {data, width, height, format, type, row_stride, pixel, type,
                         NULL, NULL, 0, 0, 0, 0, 0, {0}};
    if (!row_stride) image.row_stride = width * pixel;
    return image;
}

/* Of limited range. For full range, set `format` afterwards. */
static inline ldisr_image ldisr_i420_image(uint8_t *y, uint8_t *u, uint8_t *v, int32_t width,
                                           int32_t height, ptrdiff_t y_stride,
                                           ptrdiff_t chroma_stride) {
    ldisr_image image = {y, width, height, LDISR_YUV420, LDISR_UINT8, y_stride, 1, 1,
                         u, v, chroma_stride, 1, 0, 0, 0, {0}};
    return image;
}

static inline ldisr_image ldisr_nv12_image(uint8_t *y, uint8_t *uv, int32_t width, int32_t height,
                                           ptrdiff_t y_stride, ptrdiff_t uv_stride) {
    ldisr_image image =
        ldisr_i420_image(y, uv, uv ? uv + 1 : uv, width, height, y_stride, uv_stride);
    image.chroma_pixel_stride = 2;
    return image;
}

/* Y0 U Y1 V, as webcams give it, of limited range. `width` is even. */
static inline ldisr_image ldisr_yuyv_image(uint8_t *data, int32_t width, int32_t height,
                                           ptrdiff_t row_stride) {
    ldisr_image image = ldisr_i420_image(data, data ? data + 1 : data, data ? data + 3 : data,
                                         width, height, row_stride, row_stride);
    image.format = LDISR_YUV422;
    image.pixel_stride = 2;
    image.chroma_pixel_stride = 4;
    return image;
}

/* Of limited range. Set `matrix` and `gamma` afterwards. Results fill the six low bits too. */
static inline ldisr_image ldisr_p010_image(uint16_t *y, uint16_t *uv, int32_t width, int32_t height,
                                           ptrdiff_t y_stride, ptrdiff_t uv_stride) {
    ldisr_image image = ldisr_i420_image((uint8_t *)y, (uint8_t *)uv, (uint8_t *)(uv ? uv + 1 : uv),
                                         width, height, y_stride, uv_stride);
    image.format += LDISR_DETAILED;
    image.type = LDISR_UINT16;
    image.pixel_stride = image.channel_stride = 2;
    image.chroma_pixel_stride = 4;
    image.bits = 16;
    return image;
}

#ifdef __cplusplus
}
#endif
#endif /* LDISR_H */

#if defined(Py_PYTHON_H) && !defined(LDISR_IMPORT_H)
#define LDISR_IMPORT_H

/* The table, which lasts as long as the interpreter, or NULL with an exception. Hold the GIL. */
static inline const ldisr_api *ldisr_import(void) {
    PyObject *module = PyImport_ImportModule("ldisr.embedding");
    PyObject *capsule =
        module ? PyObject_CallMethod(module, "function_table", "i", LDISR_API_VERSION) : NULL;
    void *table = capsule ? PyCapsule_GetPointer(capsule, LDISR_CAPSULE_NAME) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(module);
    return (const ldisr_api *)table;
}
#endif
