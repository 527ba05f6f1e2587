"""The library is a good guest: in threads and processes, and towards its host's settings."""

import multiprocessing
import os
import pickle
import platform
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ldisr
from tests.contract.entry_points import ENTRY_POINTS, LIGHT, photo
from tests.embedding.building import ROOT


def printed_by(script, **variables):
    """In a fresh interpreter, where nothing has been imported or set."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, timeout=200,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_threads_share_the_model(name):
    def run(shift):
        return ENTRY_POINTS[name].call(np.roll(photo(), shift, axis=1), None, "rgb")

    with ThreadPoolExecutor(3) as pool:
        assert all(map(np.array_equal, pool.map(run, range(6)), list(map(run, range(6)))))


def test_threads_may_be_the_first_to_use_a_model(astronaut):
    def run(model):
        (track,) = ldisr.Tracker(model=model).update(astronaut)
        return ldisr.relight(astronaut, LIGHT, track, model=model)

    unused = pickle.loads(pickle.dumps(ldisr.Model.default()))
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(lit, run(None)) for lit in pool.map(run, [unused] * 4))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_everything_works_after_a_fork_beside_a_busy_thread():
    assert printed_by("""
        import os, signal, threading
        import numpy as np
        import ldisr
        from tests.contract.entry_points import ENTRY_POINTS, LIGHT, photo

        def results():
            return [entry.call(photo(), None, "rgb") for entry in ENTRY_POINTS.values()]

        def work():
            while not stop.is_set():
                ldisr.relight(photo(), LIGHT)

        expected, stop = results(), threading.Event()
        threading.Thread(target=work).start()
        if os.fork() == 0:
            signal.alarm(100)
            os._exit(not all(map(np.array_equal, results(), expected)))
        stop.set()
        print(os.wait()[1])
    """) == ["0"]


def test_models_and_results_travel_to_spawned_workers(astronaut):
    model, faces = ldisr.Model.default(), ldisr.find_faces(astronaut)
    light, gallery = ldisr.estimate_light(astronaut[:, ::-1]), ldisr.Gallery()
    gallery.enroll("Eileen", astronaut)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        lit = pool.apply_async(ldisr.relight, (astronaut, light, faces), {"model": model}).get(100)
        match = pool.apply_async(gallery.identify, (astronaut,)).get(100)
    assert np.array_equal(lit, ldisr.relight(astronaut, light, faces))
    assert match.name == "Eileen"


def test_import_loads_numpy_and_the_core_alone():
    loaded = printed_by("""
        import sys, numpy
        before = set(sys.modules)
        import ldisr
        ldisr.relight, ldisr.Tracker, ldisr.Gallery, ldisr.read_image, ldisr.get_include
        print(*{name.partition(".")[0] for name in set(sys.modules) - before})
    """)
    packages = {name for name in set(loaded) - sys.stdlib_module_names if "cython" not in name}
    assert packages - {"numpy", "_cyutility"} == {"ldisr"}


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_no_thread_is_started_and_no_setting_changed(tmp_path):
    script = """
        import logging, os, random, signal, sys, threading, warnings
        import cv2, numpy as np, PIL.Image, PIL.ImageFile, skimage.data

        def state():
            return {
                "threads": len(os.listdir("/proc/self/task")),
                "environment": dict(os.environ),
                "signals": [signal.getsignal(number) for number in signal.valid_signals()],
                "warnings": list(warnings.filters),
                "logging": (logging.root.level, list(logging.root.handlers)),
                "random": (random.getstate(), np.random.get_state()[1].tobytes()),
                "numpy": (np.geterr(), np.get_printoptions(), np.getbufsize()),
                "denormals": (np.float32(1e-38) / np.float32(100)).tobytes(),
                "opencv": (cv2.getNumThreads(), cv2.useOptimized(), cv2.ocl.useOpenCL()),
                "pillow": (PIL.Image.MAX_IMAGE_PIXELS, PIL.ImageFile.LOAD_TRUNCATED_IMAGES),
            }

        def note_thread(event, arguments):
            if event.startswith("_thread.start"):
                print("thread")

        skimage.data.astronaut()
        before = state()
        sys.addaudithook(note_thread)
        import ldisr
        from tests.contract.entry_points import ENTRY_POINTS, photo

        def report(step):
            global before
            before, earlier = state(), before
            print(*(f"{step}:{name}" for name in earlier if before[name] != earlier[name]))

        report("import")
        for name, entry in ENTRY_POINTS.items():
            entry.call(photo(), None, "rgb")
            report(name)
        for name in ("photo.jpg", "photo.png", "photo.tiff", "photo.webp", "photo.bmp"):
            path = os.path.join(os.environ["FOLDER"], name)
            ldisr.write_image(path, photo()[..., ::-1], channel_order="bgr")
            ldisr.read_image(path, channel_order="bgr")
            report(name)
    """
    assert printed_by(script, FOLDER=str(tmp_path)) == []


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="tunes glibc's allocator")
def test_the_steady_path_allocates_nothing_image_sized():
    # tracemalloc cannot see the core's memory. Free memory is given back before each frame, so
    # that whatever the frame allocates costs page faults.
    script = """
        import ctypes, resource
        import numpy as np
        import ldisr
        from tests.contract.entry_points import LIGHT, photo
        from tests.embedding.frames import nv12

        PR_SET_THP_DISABLE = 41
        libc = ctypes.CDLL(None)
        libc.prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))

        def fresh_share(frame, order, out):
            relighter = ldisr.Relighter(LIGHT, max_faces=3, channel_order=order)
            for frames in (60, 30):
                start = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
                for _ in range(frames):
                    libc.malloc_trim(ctypes.c_size_t(0))
                    relighter.update(frame, out=out)
            pages = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - start
            return pages * resource.getpagesize() / frames / frame.nbytes

        for frame, order in ((photo(), "rgb"), (nv12(photo()), "nv12")):
            print(fresh_share(frame, order, np.empty_like(frame)), fresh_share(frame, order, None))
    """
    shares = np.array(printed_by(script), float)
    with_out, without = shares[0::2], shares[1::2]
    assert (without > 0.8).all()
    assert (with_out < 0.1).all()
