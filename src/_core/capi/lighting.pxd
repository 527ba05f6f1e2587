"""Lights, their estimation, relighting and enhancing."""

cimport _core.lighting.estimate as estimation
from libc.math cimport fabsf
from libc.stdio cimport snprintf
from libc.string cimport memcpy, memset

from _core.base.image cimport Image
from _core.base.scratch cimport take_floats
from _core.capi.context cimport (
    MESSAGE_SIZE, Context, begin, check, check_memory, check_pointer, check_range, check_step,
    refused, status_of,
)
from _core.capi.copies cimport copy_image, is_same_view, move_clear_of
from _core.capi.faces cimport FaceList, Model, parts_of, resolve_landmarks
from _core.capi.images cimport check_out, check_photo, check_size
from _core.capi.numbers cimport check_gamma, check_number
from _core.lighting.light cimport (
    HARMONICS, LEAST_KELVINS, MOST_KELVINS, Estimate, Lamp, Light, azimuth_of, black_body,
    directional_light, elevation_of, estimated_light, even_light, has_uneven_fill, luminance_of,
    plain_light, whiten,
)
from _core.lighting.ratio_image cimport Settings
from _core.lighting.space cimport MAX_BASIS_LIGHTS, Space
from _core.portraits.crop cimport POINTS
from _core.portraits.enhance cimport enhance_photo
from _core.portraits.pixels cimport Target
from _core.portraits.steps cimport relight_one
from ldisr.capi cimport (
    LDISR_LIGHT_COLORED, LDISR_MAX_LAMPS, LDISR_OK, LDISR_RELIGHT_DEFAULTS, ldisr_context,
    ldisr_image, ldisr_lamp, ldisr_light, ldisr_model, ldisr_relight_options,
)


cdef inline int light_from_direction(ldisr_context* handle, double azimuth, double elevation,
                                     double ambient, ldisr_light* light) noexcept nogil:
    cdef Context* context = begin(handle)
    cdef Lamp lamp
    if (not context or check_pointer(context, light, "light")
            or check_number(context, azimuth, "azimuth")
            or check_number(context, elevation, "elevation")
            or check_number(context, ambient, "ambient")):
        return status_of(context)
    report_light(directional_light(azimuth, elevation, ambient, &lamp), azimuth, elevation, light)
    return LDISR_OK


cdef inline int light_even(ldisr_context* handle, ldisr_light* light) noexcept nogil:
    cdef Context* context = begin(handle)
    cdef Lamp lamp
    if not context or check_pointer(context, light, "light"):
        return status_of(context)
    report_light(even_light(&lamp), 0, 0, light)
    return LDISR_OK


cdef inline int light_tint(ldisr_context* handle, ldisr_light* light,
                           const float* color) noexcept nogil:
    cdef Context* context = begin(handle)
    cdef Lamp[LDISR_MAX_LAMPS] lamps
    cdef Light tinted
    if (not context or _check_light(context, light, "light", lamps, &tinted)
            or check_pointer(context, color, "color") or _check_colour(context, color, "color")
            or check(context, luminance_of(color) > 0, "color", "is black; expected some light")):
        return status_of(context)
    cdef int i, c
    for c in range(3):
        for i in range(tinted.count):
            lamps[i].colour[c] *= color[c]
        for i in range(HARMONICS):
            tinted.sky[i][c] *= color[c]
    report_light(tinted, light.azimuth, light.elevation, light)
    light.kind = LDISR_LIGHT_COLORED
    return LDISR_OK


cdef inline int color_from_kelvins(ldisr_context* handle, double kelvins,
                                   float* color) noexcept nogil:
    cdef Context* context = begin(handle)
    if (not context or check_pointer(context, color, "color")
            or check_range(context, kelvins, "kelvins", LEAST_KELVINS, MOST_KELVINS)):
        return status_of(context)
    black_body(kelvins, color)
    return LDISR_OK


cdef inline int estimate_light(ldisr_context* handle, const ldisr_model* model,
                               const ldisr_image* image, const float* landmarks, float gamma,
                               ldisr_light* light) noexcept nogil:
    cdef Context* context = begin(handle)
    cdef Image view
    cdef FaceList found
    cdef Estimate estimate
    if (not context or check_pointer(context, model, "model")
            or check_pointer(context, light, "light") or check_gamma(context, gamma)
            or check_photo(context, image, "image", gamma, &view)
            or resolve_landmarks(context, parts_of(model), &view, landmarks, &found)
            or check_step(context, estimation.estimate_light(
                &parts_of(model).space, &view, found.faces.landmarks, gamma, True, &estimate,
                &context.scratch))):
        return status_of(context)
    report_estimate(&parts_of(model).space, &estimate, light)
    return LDISR_OK


cdef inline int relight(ldisr_context* handle, const ldisr_model* model, const ldisr_image* image,
                        const ldisr_light* light, const float* landmarks, const ldisr_light* source,
                        const ldisr_relight_options* options,
                        const ldisr_image* out) noexcept nogil:
    return _relight(begin(handle), model, image, light, landmarks, source, options, out, True)


cdef inline int relight_people(ldisr_context* handle, const ldisr_model* model,
                               const ldisr_image* image, const ldisr_light* light,
                               const float* landmarks, const ldisr_light* source,
                               const ldisr_relight_options* options,
                               const ldisr_image* out) noexcept nogil:
    return _relight(begin(handle), model, image, light, landmarks, source, options, out, False)


cdef inline int _relight(Context* context, const ldisr_model* model, const ldisr_image* image,
                         const ldisr_light* light, const float* landmarks,
                         const ldisr_light* source, const ldisr_relight_options* options,
                         const ldisr_image* out, bint fast) noexcept nogil:
    cdef ldisr_relight_options chosen = LDISR_RELIGHT_DEFAULTS
    if options:
        chosen = options[0]
    cdef Lamp[LDISR_MAX_LAMPS] new_lamps, old_lamps
    cdef Light new, old
    cdef Image view, target
    cdef FaceList found
    if (not context or check_pointer(context, model, "model")
            or check_gamma(context, chosen.gamma)
            or check_photo(context, image, "image", chosen.gamma, &view)
            or check_out(context, out, image, &view, &target)
            or check_size(context, &target, "out", view.width, view.height)
            or _check_light(context, light, "light", new_lamps, &new)
            or source and _check_light(context, source, "source", old_lamps, &old)
            or check_number(context, chosen.strength, "strength")
            or check_number(context, chosen.exposure, "exposure")
            or resolve_landmarks(context, parts_of(model), &view, landmarks, &found)):
        return status_of(context)
    cdef const Model* own = <const Model*>model
    fast |= own.has_own_space
    if not fast and _check_scheme(context, own) or _copy_to_out(context, &view, &target):
        return context.status
    cdef Settings settings = Settings(chosen.strength, chosen.exposure, chosen.gamma)
    cdef const Light* known = &old if source else NULL
    cdef int i
    for i in range(found.count):
        if check_step(context, relight_one(
                &own.parts.space, NULL if fast else &own.portrait.network, &target,
                found.faces[i].landmarks, &new, known, settings, Target(True, NULL), NULL,
                &context.scratch)):
            break
    return context.status


cdef inline int enhance(ldisr_context* handle, const ldisr_model* model, const ldisr_image* image,
                        const float* landmarks, const ldisr_light* light, float strength,
                        float gamma, const ldisr_image* out) noexcept nogil:
    cdef Context* context = begin(handle)
    cdef const Model* own = <const Model*>model
    cdef Lamp[LDISR_MAX_LAMPS] lamps
    cdef Light new
    cdef Image view, target
    cdef FaceList found
    if (not context or check_pointer(context, model, "model") or _check_scheme(context, own)
            or check_gamma(context, gamma) or check_photo(context, image, "image", gamma, &view)
            or check_out(context, out, image, &view, &target)
            or check_size(context, &target, "out", view.width, view.height)
            or light and _check_light(context, light, "light", lamps, &new)
            or check_number(context, strength, "strength")
            or resolve_landmarks(context, &own.parts, &view, landmarks, &found)):
        return status_of(context)
    cdef float* faces = take_floats(&context.scratch, found.count * 2 * POINTS)
    if check_memory(context, faces != NULL) or _copy_to_out(context, &view, &target):
        return context.status
    cdef int i
    for i in range(found.count):
        memcpy(faces + i * 2 * POINTS, found.faces[i].landmarks, 2 * POINTS * sizeof(float))
    return check_step(context, enhance_photo(
        &own.portrait.network, &target, faces, found.count, &new if light else NULL, strength,
        gamma, &context.scratch))


cdef inline int _check_scheme(Context* context, const Model* model) noexcept nogil:
    return check_portrait_scheme(context, model.parts.space.landmark_count)


cdef inline int check_portrait_scheme(Context* context, int count) noexcept nogil:
    if count == POINTS:
        return LDISR_OK
    snprintf(context.message, MESSAGE_SIZE,
             "the model has %d landmarks; whole portraits need iBUG's 68", count)
    return refused(context)


cdef inline int _copy_to_out(Context* context, Image* image, Image* out) noexcept nogil:
    if not is_same_view(image, out) and not move_clear_of(context, image, out):
        copy_image(image, out)
    return context.status


cdef inline void report_light(Light light, float azimuth, float elevation,
                              ldisr_light* out) noexcept nogil:
    memset(out, 0, sizeof(ldisr_light))
    out.azimuth, out.elevation, out.fill = azimuth, elevation, light.fill
    out.lamp_count = min(light.count, <int>LDISR_MAX_LAMPS)
    cdef bint plain = _is_white(light.sky[0]) and not has_uneven_fill(&light)
    cdef int i
    for i in range(out.lamp_count):
        memcpy(out.lamps[i].direction, light.lamps[i].direction, 3 * sizeof(float))
        out.lamps[i].weight, out.lamps[i].soft = light.lamps[i].weight, light.lamps[i].soft != 0
        memcpy(out.lamps[i].color, light.lamps[i].colour, 3 * sizeof(float))
        plain &= _is_white(light.lamps[i].colour)
    memcpy(out.fill_color, light.sky[0], sizeof(out.fill_color))
    memcpy(out.fill_harmonics, light.sky[1], sizeof(out.fill_harmonics))
    # A white light stays unmarked, so that a lamp added by hand needs no colour.
    out.kind = 0 if plain else LDISR_LIGHT_COLORED


cdef inline bint _is_white(const float* colour) noexcept nogil:
    return colour[0] == colour[1] == colour[2] == 1


cdef inline void report_estimate(const Space* space, const Estimate* estimate,
                                 ldisr_light* out) noexcept nogil:
    cdef Lamp[MAX_BASIS_LIGHTS] lamps
    report_light(estimated_light(space, estimate, lamps), azimuth_of(estimate.direction),
                 elevation_of(estimate.direction), out)
    # An estimate's colour is only reported, until the host marks it.
    out.kind = 0


cdef inline int _check_light(Context* context, const ldisr_light* given, const char* name,
                             Lamp* lamps, Light* light) noexcept nogil:
    if (check_pointer(context, given, name)
            or check_range(context, given.lamp_count, "a light's lamp_count", 1, LDISR_MAX_LAMPS)
            or check_range(context, given.fill, "a light's fill", -1e12, 1e12)):
        return context.status
    light[0] = plain_light(lamps, given.lamp_count, given.fill)
    cdef bint coloured = given.kind == LDISR_LIGHT_COLORED
    if coloured and _check_sky(context, given, light):
        return context.status
    cdef const ldisr_lamp* lamp
    cdef float square
    cdef int i, k
    for i in range(given.lamp_count):
        lamp, square = &given.lamps[i], 0
        for k in range(3):
            lamps[i].direction[k] = lamp.direction[k]
            square += lamp.direction[k] * lamp.direction[k]
        if (check_range(context, lamp.weight, "a lamp's weight", -1e12, 1e12)
                or check(context, fabsf(square - 1) < 0.01, name,
                         "has a lamp whose direction is not of length 1")):
            return context.status
        lamps[i].weight, lamps[i].soft = lamp.weight, lamp.soft != 0
        whiten(lamps[i].colour)
        if coloured:
            if _check_colour(context, lamp.color, "a lamp's color"):
                return context.status
            memcpy(lamps[i].colour, lamp.color, sizeof(lamp.color))
    return check_shining(context, light, name)


cdef inline int check_shining(Context* context, const Light* light,
                              const char* name) noexcept nogil:
    cdef bint shines = light.fill * luminance_of(light.sky[0]) != 0
    cdef int i
    for i in range(light.count):
        shines |= light.lamps[i].weight * luminance_of(light.lamps[i].colour) != 0
    return check(context, shines, name, "has only weights of 0; expected some light")


cdef inline int _check_sky(Context* context, const ldisr_light* given, Light* light) noexcept nogil:
    memcpy(light.sky[0], given.fill_color, sizeof(given.fill_color))
    memcpy(light.sky[1], given.fill_harmonics, sizeof(given.fill_harmonics))
    cdef int i
    for i in range(3, 3 * HARMONICS):
        if check_range(context, light.sky[i // 3][i % 3], "one of fill_harmonics", -1e6, 1e6):
            return context.status
    return _check_colour(context, given.fill_color, "fill_color")


cdef inline int _check_colour(Context* context, const float* colour,
                              const char* name) noexcept nogil:
    return (check_range(context, colour[0], name, 0, 1e6)
            or check_range(context, colour[1], name, 0, 1e6)
            or check_range(context, colour[2], name, 0, 1e6))
