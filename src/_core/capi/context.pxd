"""A caller's working memory, and how a call tells it of a failure.

Functions in this folder that return an int return one of the header's codes, and have written the
message by then. So checks chain with `or`, and `context.status` is that of the one that failed.
"""

from libc.float cimport DBL_MAX
from libc.stdio cimport snprintf
from libc.stdlib cimport calloc, free

from _core.base.scratch cimport Scratch, free_scratch, rewound
from _core.base.status cimport OUT_OF_MEMORY
from ldisr.capi cimport (
    LDISR_BAD_ARGUMENT, LDISR_FILE_ERROR, LDISR_OK, LDISR_OUT_OF_MEMORY, ldisr_context,
)

cdef enum:
    MESSAGE_SIZE = 512
    _SHOWN_PATH = 200

cdef struct Context:
    Scratch scratch
    # Holds the result of `find_faces`, which outlives other calls.
    Scratch found
    int status
    char[MESSAGE_SIZE] message


cdef inline ldisr_context* context_new() noexcept nogil:
    return <ldisr_context*>calloc(1, sizeof(Context))


cdef inline void context_free(ldisr_context* handle) noexcept nogil:
    if handle:
        free_scratch(&(<Context*>handle).scratch)
        free_scratch(&(<Context*>handle).found)
        free(handle)


cdef inline const char* message(const ldisr_context* handle) noexcept nogil:
    if not handle:
        return "context is NULL; expected one from context_new"
    return (<Context*>handle).message


cdef inline Context* begin(ldisr_context* handle) noexcept nogil:
    cdef Context* context = <Context*>handle
    if context:
        rewound(&context.scratch)
        context.status, context.message[0] = LDISR_OK, 0
    return context


cdef inline int status_of(const Context* context) noexcept nogil:
    return context.status if context else LDISR_BAD_ARGUMENT


cdef inline int fail(Context* context, int status, const char* text) noexcept nogil:
    snprintf(context.message, MESSAGE_SIZE, "%s", text)
    context.status = status
    return status


cdef inline int refused(Context* context) noexcept nogil:
    """For after the message is written."""
    context.status = LDISR_BAD_ARGUMENT
    return context.status


cdef inline void blame_file(Context* context, const char* path, const char* problem) noexcept nogil:
    """A long path is cut between characters, and a control character shows as a question mark."""
    cdef int length = 0, i
    while path[length] and (length < _SHOWN_PATH or (path[length] & 0xc0 == 0x80
                                                     and length < _SHOWN_PATH + 3)):
        length += 1
    snprintf(context.message, MESSAGE_SIZE, "%.*s: %s", length, path, problem)
    for i in range(length):
        if 0 <= context.message[i] < 32:
            context.message[i] = c'?'
    context.status = LDISR_FILE_ERROR


cdef inline int check(Context* context, bint valid, const char* name,
                      const char* problem) noexcept nogil:
    if valid:
        return LDISR_OK
    snprintf(context.message, MESSAGE_SIZE, "%s %s", name, problem)
    return refused(context)


cdef inline int check_pointer(Context* context, const void* pointer,
                              const char* name) noexcept nogil:
    return check(context, pointer != NULL, name, "is NULL")


cdef inline int check_made(Context* context, void** made, const char* name) noexcept nogil:
    """`made` is where a new handle goes; it becomes NULL. `context` may be NULL."""
    if not context or check_pointer(context, made, name):
        return status_of(context)
    made[0] = NULL
    return context.status


cdef inline int check_range(Context* context, double value, const char* name, double low,
                            double high) noexcept nogil:
    if low <= value <= high:
        return LDISR_OK
    if high < DBL_MAX:
        snprintf(context.message, MESSAGE_SIZE, "%s is %g; expected %g to %g", name, value, low,
                 high)
    else:
        snprintf(context.message, MESSAGE_SIZE, "%s is %g; expected a%s number of %g or more", name,
                 value, <const char*>" finite" if high == DBL_MAX else <const char*>"", low)
    return refused(context)


cdef inline int check_memory(Context* context, bint enough) noexcept nogil:
    if enough:
        return LDISR_OK
    return fail(context, LDISR_OUT_OF_MEMORY, "no memory for the core's working buffers")


cdef inline int check_step(Context* context, int status) noexcept nogil:
    """`status` is what one of the core's steps returned."""
    return check_memory(context, status != OUT_OF_MEMORY)
