"""Runs the manual's Python examples, and follows its links."""

import re
from pathlib import Path

import av
import numpy as np
import pytest

import ldisr

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


@pytest.fixture
def samples(astronaut, tmp_path, monkeypatch):
    """The files that examples name."""
    monkeypatch.chdir(tmp_path)
    ldisr.write_image("portrait.jpg", astronaut)
    ldisr.write_image("other.jpg", ldisr.relight(astronaut, ldisr.Light.from_direction(-50, 10)))
    with av.open("clip.mp4", "w") as clip:
        stream = clip.add_stream("h264", 25, {"crf": "16"}, width=512, height=512)
        for shift in range(20):
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(astronaut, shift, 1))))
        clip.mux(stream.encode())


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, samples):
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http|#)([^)#\s]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    areas = ("alignment", "appearance", "batch", "files", "kernels", "lighting", "model", "plots")
    for area in (*areas, "recognition", "tracking", "training", "video"):
        for name in getattr(ldisr, area).__all__:
            assert re.search(rf"`(\w+\.)?{name}\b", reference), name
            assert area in ("kernels", "plots", "training") or name in dir(ldisr), name


def test_a_star_import_brings_the_lazily_loaded_names():
    exec("from ldisr import *", names := {})
    assert {"relight", "Relighter", "enhance_files"} <= set(names) and "importlib" not in names


def test_each_equation_has_its_function():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    rows = re.findall(r"^\| ?(\d*)[^|]*\|[^|]+\| `(\w+)` \| `(\S+)` \|$", page, re.MULTILINE)
    assert len(rows) >= 14
    for number, function, path in rows:
        source = (ROOT / path).read_text("utf-8")
        found = re.search(rf'def [^(]*\b{function}\([^"]*"""([^"]*)', source)
        assert found and (not number or re.search(rf"quations? {number}\b", found[1])), function
