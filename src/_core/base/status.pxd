"""What a step that takes scratch memory returns."""

cdef enum Status:
    OK = 0
    OUT_OF_MEMORY = -1
