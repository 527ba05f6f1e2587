"""What this processor can run."""

from _core.base.vector cimport cpu_has_avx2


def has_avx2():
    return cpu_has_avx2()
