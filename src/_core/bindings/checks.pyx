"""The library's checks, for Python to make before it allocates, copies or starts a job."""

cimport _core.capi.numbers as numbers
cimport numpy as cnp

from _core.base.image cimport Image
from _core.base.transfer cimport VIEW_GAMMA
from _core.bindings.arguments cimport floats_of, image_of, public_image, succeeded, thread_context
from _core.bindings.space_view cimport light_of
from _core.bindings.tables cimport table_for
from _core.capi.context cimport Context
from _core.capi.steps cimport Checks
from _core.lighting.light cimport Light
from ldisr.capi cimport ldisr_image

cnp.import_array()

cdef const Checks* checks = <const Checks*>table_for(__name__)

MAX_SIDE, MAX_PIXELS = <int>numbers.MAX_SIDE, <int>numbers.MAX_PIXELS


def limits(str name):
    cdef numbers.Limits found = numbers.limits_of(name.encode())
    return found.low, found.high


def number(double value, str name):
    succeeded(checks.check_number(<Context*>thread_context(), value, name.encode()))
    return value


def sides(Py_ssize_t width, Py_ssize_t height, str name):
    succeeded(checks.check_sides(<Context*>thread_context(), width, height, name.encode()))


def photo(frame, str name):
    cdef ldisr_image image = public_image(frame)
    cdef Image view
    succeeded(checks.check_photo(<Context*>thread_context(), &image, name.encode(), VIEW_GAMMA,
                                 &view))
    return frame


def bits(frame):
    return image_of(frame).bits


def landmarks(points, usual, Py_ssize_t height, Py_ssize_t width):
    succeeded(checks.check_landmarks(<Context*>thread_context(), floats_of(points),
                                     floats_of(usual), min(len(points), len(usual)), width, height))
    return points


def shining(light, str name):
    cdef Light view = light_of(light)
    succeeded(checks.check_shining(<Context*>thread_context(), &view, name.encode()))
    return light


def portrait_scheme(int count):
    succeeded(checks.check_portrait_scheme(<Context*>thread_context(), count))
