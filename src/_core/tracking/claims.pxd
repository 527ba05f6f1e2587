"""A frame's faces, as tracks claim them. A claimed face has a confidence of 0 in the list."""

from libc.string cimport memcpy

from _core.faces.find cimport Faces
from _core.faces.pyramid cimport Similarity, scale_of
from _core.faces.search cimport face_frame
from _core.tracking.track cimport Models, Track, distance_between


cdef inline float* points_of(const Faces* faces, const Models* models, int i) noexcept nogil:
    return faces.points + <Py_ssize_t>i * 2 * models.shape.point_count


cdef inline void take_face(Track* track, const Models* models, Faces* faces, int i) noexcept nogil:
    memcpy(track.fitted, points_of(faces, models, i), 2 * models.shape.point_count * sizeof(float))
    track.confidence, faces.confidences[i] = faces.confidences[i], 0


cdef inline void give_up_face(Track* track, const Models* models, Faces* faces) noexcept nogil:
    track.live = False
    if faces.count < faces.capacity:
        memcpy(points_of(faces, models, faces.count), track.fitted,
               2 * models.shape.point_count * sizeof(float))
        faces.frames[faces.count] = face_frame(&models.shape, track.fitted)
        faces.confidences[faces.count] = track.confidence
        faces.count += 1


cdef inline int largest_free(const Faces* faces) noexcept nogil:
    cdef int found = -1, i
    for i in range(faces.count):
        if faces.confidences[i] and (found < 0
                                     or scale_of(faces.frames[i]) > scale_of(faces.frames[found])):
            found = i
    return found


cdef inline void take_nearest(Track* track, const Models* models, Faces* faces) noexcept nogil:
    """Of the free faces within a face's size of where the track was, if there is one."""
    cdef Similarity frame = face_frame(&models.shape, track.landmarks)
    cdef float least = 1
    cdef int found = -1, i
    for i in range(faces.count):
        if faces.confidences[i] and distance_between(frame, faces.frames[i]) < least:
            least, found = distance_between(frame, faces.frames[i]), i
    if found >= 0:
        take_face(track, models, faces, found)
