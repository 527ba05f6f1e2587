"""A face's scores against many photos: roughly against all, and then with care against a few.

A score is the texture's own or, if that is higher, a weighted sum of all the evidence.
"""

from libc.stdint cimport int8_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from _core.base.image cimport Image
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport dot
from _core.recognition.compare cimport Comparison, new_comparison, rough_scores
from _core.recognition.crop cimport CROP_PIXELS, CROP_POINTS
from _core.recognition.encoder cimport (
    CODE_BYTES, CODE_SIZE, QUALITY_UNIT, code_cosine, pair_quality,
)
from _core.recognition.features cimport FEATURE_SIZE
from _core.recognition.matcher cimport (
    SHAPE_START, SUMMARY_SIZE, Fusion, Matcher, crop_face, describe_crop, summarise_crop,
)
from _core.recognition.scores cimport Texture, above_zero, combine, weigh_texture
from _core.recognition.shape cimport take_shape


cdef extern from * nogil:
    int __ATOMIC_ACQUIRE, __ATOMIC_ACQ_REL
    int8_t* load_atomically "__atomic_load_n"(int8_t** place, int order)
    bint swap_if_equal "__atomic_compare_exchange_n"(int8_t** place, int8_t** expected,
                                                     int8_t* value, bint weak, int order,
                                                     int order_if_not)

cdef enum:
    # The most photos that are compared with care. Of more, an embedding needs to pick few.
    SHORTLIST = 48
    _SHORTLIST_BY_EMBEDDING = 8

cdef struct Photo:
    const uint8_t* crop
    const int8_t* summary
    # The embedding's, of length 1, or NULL.
    const float* vector
    # NULL until a query first needs them. The photo's owner frees them.
    int8_t* features

cdef struct Query:
    const uint8_t* crop
    # NULL without an embedding.
    const float* vector
    int vector_size
    # Where the crop is from, or NULL.
    const Image* image
    const float* landmarks


cdef inline Status score_photos(const Matcher* matcher, const Query* query, Photo** photos,
                                const int* ends, int people, float* scores,
                                Scratch* scratch) noexcept nogil:
    """Each person's photos stop at their one of `ends`. Those off the shortlist score the least."""
    cdef int mark = scratch.used, count = ends[people - 1] if people else 0, likeliest = -1, i, k
    cdef int8_t[SUMMARY_SIZE] summary
    cdef int[SHORTLIST] shortlist
    cdef float[SHORTLIST] careful
    cdef int8_t* own = <int8_t*>take(scratch, FEATURE_SIZE)
    cdef float* deep = take_floats(scratch, count)
    cdef float* excess = take_floats(scratch, people)
    if scratch.failed or summarise_crop(matcher, query.crop, NULL, own, summary, scratch) != OK:
        return OUT_OF_MEMORY
    cdef const Fusion* weights = &matcher.fusion[query.vector != NULL]
    memset(deep, 0, count * sizeof(float))
    if query.vector:
        _weigh_embedding(weights, query, photos, ends, people, excess, deep)
    cdef float crowding = code_cosine(summary, matcher.crowded), least = 1e9, most = 0
    cdef Texture texture = Texture(0.14, 0.14, 0), best = Texture(0.2, 0, 0)
    for i in range(count):
        scores[i] = _fused(matcher, weights, summary, crowding, photos[i], deep[i], texture)
    cdef int listed = _pick(summary, query.vector != NULL, photos, count, scores, shortlist,
                            scratch)
    cdef Comparison* comparison = new_comparison(own, scratch)
    cdef const int8_t* features
    for k in range(listed):
        i = shortlist[k]
        features = _features_of(matcher, photos[i], scratch)
        if scratch.failed or not features:
            return OUT_OF_MEMORY
        texture = weigh_texture(&matcher.verifier, comparison, features)
        careful[k] = _fused(matcher, weights, summary, crowding, photos[i], deep[i], texture)
        least, scores[i] = min(least, careful[k]), 0
        if texture.network > best.network:
            likeliest, best = k, texture
    if likeliest >= 0 and query.image and careful[likeliest] < <float>0.3:
        careful[likeliest] = max(careful[likeliest], _second_look(
            matcher, query, photos[shortlist[likeliest]], best, scratch))
    for i in range(count):
        most = max(most, scores[i])
    for i in range(count if most >= least > 0 else 0):
        scores[i] *= <float>0.999 * least / most
    for k in range(listed):
        scores[shortlist[k]] = careful[k]
    scratch.used = mark
    return OUT_OF_MEMORY if scratch.failed else OK


cdef inline void _weigh_embedding(const Fusion* w, const Query* query, Photo** photos,
                                  const int* ends, int people, float* excess,
                                  float* deep) noexcept nogil:
    """The cosine with each photo, less a cohort's: a shared lamp makes a face resemble everybody.

    The other people count by how far they pass the usual cosine of strangers. The cap and the
    unseen people keep a few relatives, or one person under two names, from counting for much.
    """
    cdef float usual = 0.2, cap = 0.25, unseen = 10, total = 0, cosine, others
    cdef int person, first, i
    for person in range(people):
        first, excess[person] = ends[person - 1] if person else 0, 0
        for i in range(first, ends[person]):
            cosine = dot(query.vector, photos[i].vector, query.vector_size)
            deep[i] = w.deep * cosine
            excess[person] += clamp(cosine - usual, 0, cap) / (ends[person] - first)
        total += excess[person]
    for person in range(people):
        others = (total - excess[person]) / (people - 1 + unseen)
        for i in range(ends[person - 1] if person else 0, ends[person]):
            deep[i] += w.cohort * others


cdef inline float _fused(const Matcher* matcher, const Fusion* w, const int8_t* code,
                         float crowding, const Photo* photo, float deep,
                         Texture texture) noexcept nogil:
    """Strangers score high when both photos are poor, or both faces lie where many do."""
    cdef float quality = pair_quality(code, photo.summary)
    cdef float better = <float>max(code[CODE_SIZE], photo.summary[CODE_SIZE]) / <int>QUALITY_UNIT
    cdef float total = (w.bias + deep + w.code * quality * code_cosine(code, photo.summary)
                        + w.network * texture.network
                        + w.texture * min(texture.network, texture.plain)
                        + w.flaw * max(w.least_quality - better, 0))
    if crowding > w.most_crowding:
        crowding = min(crowding, code_cosine(photo.summary, matcher.crowded))
        total += w.crowding * max(crowding - w.most_crowding, 0)
    return max(texture.score, above_zero(total))


cdef inline float _second_look(const Matcher* matcher, const Query* query, Photo* photo,
                               Texture first, Scratch* scratch) noexcept nogil:
    """The texture's score with the face cut in the photo's shape, as hard light bends landmarks.

    What two photos share lines up better too, so the verifier's first output keeps half its weight.
    """
    cdef float[2 * CROP_POINTS] points
    cdef uint8_t* crop = <uint8_t*>take(scratch, CROP_PIXELS)
    cdef int8_t* features = <int8_t*>take(scratch, FEATURE_SIZE)
    if (scratch.failed
            or not take_shape(matcher.landmarks, photo.summary + SHAPE_START, query.landmarks,
                              points)
            or crop_face(matcher, query.image, points, crop, scratch) != OK
            or describe_crop(matcher, crop, features, scratch) != OK):
        return 0
    cdef Comparison* comparison = new_comparison(features, scratch)
    if not comparison:
        return 0
    cdef Texture second = weigh_texture(&matcher.verifier, comparison,
                                        _features_of(matcher, photo, scratch))
    return combine((first.network + second.network) / 2, second.plain)


cdef inline int _pick(const int8_t* summary, bint by_embedding, Photo** photos, int count,
                      const float* scores, int* shortlist, Scratch* scratch) noexcept nogil:
    """Fills the shortlist and gives its length. Codes fail in hard light, so texture picks too."""
    cdef int mark = scratch.used, half = SHORTLIST // 2, i
    if count <= SHORTLIST or by_embedding:
        i = count if count <= SHORTLIST else <int>_SHORTLIST_BY_EMBEDDING
        _keep_best(scores, count, shortlist, i)
        return i
    cdef const int8_t** bands = <const int8_t**>take(scratch, count * sizeof(int8_t*))
    cdef float* rough = take_floats(scratch, count)
    if scratch.failed:
        return 0
    for i in range(count):
        bands[i] = photos[i].summary + CODE_BYTES
    if rough_scores(summary + CODE_BYTES, bands, count, rough, scratch) != OK:
        return 0
    _keep_best(scores, count, shortlist, half)
    for i in range(half):
        rough[shortlist[i]] = -1
    _keep_best(rough, count, shortlist + half, half)
    scratch.used = mark
    return SHORTLIST


cdef inline void _keep_best(const float* scores, int count, int* best, int size) noexcept nogil:
    cdef int i, k
    for i in range(count):
        k = min(i, size)
        while k and scores[best[k - 1]] < scores[i]:
            if k < size:
                best[k] = best[k - 1]
            k -= 1
        if k < size:
            best[k] = i


cdef inline const int8_t* _features_of(const Matcher* matcher, Photo* photo,
                                       Scratch* scratch) noexcept nogil:
    """NULL if there is no memory. Of threads that derive them at once, the first one's stay."""
    cdef int8_t* kept = load_atomically(&photo.features, __ATOMIC_ACQUIRE)
    if kept:
        return kept
    cdef int8_t* own = <int8_t*>malloc(FEATURE_SIZE)
    if (own and describe_crop(matcher, photo.crop, own, scratch) == OK and swap_if_equal(
            &photo.features, &kept, own, False, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)):
        return own
    free(own)
    return kept
