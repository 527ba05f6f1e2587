"""Working memory that belongs to the caller and is kept between calls.

It is a stack of buffers. A step notes `scratch.used`, takes what it needs, checks
`scratch.failed` once, and restores `used` before it returns. A buffer only ever grows, so a
stream of frames soon allocates nothing. A zeroed struct is an empty one.
"""

from libc.stdlib cimport free, malloc

cdef enum:
    SCRATCH_SLOTS = 64
    CACHE_LINE = 64

cdef struct Scratch:
    void* buffers[SCRATCH_SLOTS]
    size_t sizes[SCRATCH_SLOTS]
    int used
    bint failed


cdef inline void* take(Scratch* scratch, size_t size) noexcept nogil:
    """`size` uninitialised bytes on a cache line, or NULL with `scratch.failed` set."""
    cdef int slot = scratch.used
    if slot == SCRATCH_SLOTS:
        scratch.failed = True
        return NULL
    size += CACHE_LINE
    if scratch.sizes[slot] < size:
        # Head room, or a face that comes slowly closer would allocate on every frame.
        if scratch.sizes[slot]:
            size += size // 4
        free(scratch.buffers[slot])
        scratch.buffers[slot] = malloc(size)
        scratch.sizes[slot] = size if scratch.buffers[slot] else 0
        if not scratch.buffers[slot]:
            scratch.failed = True
            return NULL
    scratch.used += 1
    return <void*>((<size_t>scratch.buffers[slot] + CACHE_LINE) & ~<size_t>(CACHE_LINE - 1))


cdef inline float* take_floats(Scratch* scratch, size_t count) noexcept nogil:
    return <float*>take(scratch, count * sizeof(float))


cdef inline Scratch* rewound(Scratch* scratch) noexcept nogil:
    """For an entry point: all buffers are free again, and an earlier failure is forgotten."""
    scratch.used = 0
    scratch.failed = False
    return scratch


cdef inline void free_scratch(Scratch* scratch) noexcept nogil:
    cdef int slot
    for slot in range(SCRATCH_SLOTS):
        free(scratch.buffers[slot])
        scratch.buffers[slot] = NULL
        scratch.sizes[slot] = 0
