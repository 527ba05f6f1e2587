"""The file jobs, for Python programs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ldisr.batch.job import Job, run_job
from ldisr.batch.measuring import Assess, Estimate
from ldisr.batch.paths import STDOUT, Output, photo_output
from ldisr.batch.stacks import DRAWN, check_draw
from ldisr.batch.task import Augment, Enhance, Record, Relight, Task
from ldisr.errors import InputError
from ldisr.files.atomic import PathLike, checked_path
from ldisr.lighting import Light

if TYPE_CHECKING:
    from concurrent.futures import Executor

#: A file or a folder, or any number of them.
Inputs: TypeAlias = PathLike | Iterable[PathLike]


class Report(NamedTuple):
    """How a job went: files made now, files found already made, and each failure's cause."""

    done: int
    skipped: int
    failures: dict[str, str]


def relight_files(
    inputs: Inputs,
    output: PathLike,
    light: Light,
    *,
    landmarks: PathLike | None = None,
    format: str | None = None,
    workers: int | None = None,
    executor: "Executor | None" = None,
    overwrite: bool = False,
    **options: Any,
) -> Report:
    """Relight photos and videos into a mirrored tree. Run again, it does only what is left.

    Parameters
    ----------
    inputs : path or iterable of paths
    output : path
        A folder.
    light : Light
    landmarks : path, optional
        One landmark file for all photos, or a folder of them that mirrors the inputs.
    format : str, optional
        An extension, such as "png". By default each photo keeps its format. A video's, such as
        "mkv", applies to the videos; by default they keep MP4, MOV or MKV, and else become MP4.
    workers : int, optional
        The number of processes, by default one a core; or the number that `executor` has.
    executor : concurrent.futures.Executor, optional
        Runs the job instead. Its workers must see the files at the same paths.
    overwrite : bool
        Also replace files in `output` that no job has made of the same input. Inputs never are.
    **options
        `source`, `strength`, `exposure` and `fast`, as for `relight`; `gamma`, by default each
        file's own; `quality` and `metadata`, as for `write_image`; `min_size`, as for
        `find_faces`; and `model`, which is best given as a path, or it travels with every task.
    """
    outputs = [photo_output(_folder(output), format, videos=True)]
    task = Relight(light=light, **options)
    job = Job(task, _listed(inputs), outputs, _path(landmarks), overwrite=overwrite)
    return _finish(job, workers, executor)


def normalize_files(inputs: Inputs, output: PathLike, **options: Any) -> Report:
    """Even out the light in files and folders: `relight_files` to `Light.even()`."""
    return relight_files(inputs, output, Light.even(), **options)


def enhance_files(
    inputs: Inputs,
    output: PathLike,
    light: Light | None = None,
    *,
    landmarks: PathLike | None = None,
    format: str | None = None,
    workers: int | None = None,
    executor: "Executor | None" = None,
    overwrite: bool = False,
    **options: Any,
) -> Report:
    """`enhance` photos and videos into a mirrored tree. Run again, it does only what is left.

    The arguments are those of `relight_files`, with the options `strength`, `gamma`, `quality`,
    `metadata`, `min_size` and `model`.
    """
    outputs = [photo_output(_folder(output), format, videos=True)]
    task = Enhance(light=light, **options)
    job = Job(task, _listed(inputs), outputs, _path(landmarks), overwrite=overwrite)
    return _finish(job, workers, executor)


def augment_files(
    inputs: Inputs,
    output: PathLike,
    count: int,
    *,
    seed: int | None = None,
    landmarks: PathLike | None = None,
    format: str | None = None,
    workers: int | None = None,
    executor: "Executor | None" = None,
    overwrite: bool = False,
    **options: Any,
) -> Report:
    """Write `count` randomly lit copies of each photo, and list their lights in `manifest.csv`.

    `seed` and a photo's place in the tree decide its lights; without one they are fresh. The other
    arguments are those of `relight_files`, with the options `ranges` (a `LightRange`), `gamma`,
    `fast`, `quality`, `metadata`, `min_size` and `model`.
    """
    check_draw(count, seed)
    outputs = numbered_outputs(output, format, count)
    task = Augment(seed=None if seed is None else int(seed), **options)
    job = Job(task, _listed(inputs), outputs, _path(landmarks), manifest=DRAWN, overwrite=overwrite)
    return _finish(job, workers, executor)


def estimate_files(
    inputs: Inputs,
    *,
    landmarks: PathLike | None = None,
    workers: int | None = None,
    executor: "Executor | None" = None,
    **options: Any,
) -> Iterator[Record]:
    """Yield the light on each photo's largest face, in the order of their paths.

    Each dict has `file`, and either `error`, or `color` and the keys of `Light.to_dict`. A video
    gives the light at its start. The arguments are those of `relight_files`, with `gamma`, `fast`,
    `min_size` and `model`.
    """
    return _findings(Estimate(**options), inputs, landmarks, workers, executor)


def assess_files(
    inputs: Inputs,
    *,
    landmarks: PathLike | None = None,
    workers: int | None = None,
    executor: "Executor | None" = None,
    **options: Any,
) -> Iterator[Record]:
    """Yield the scores of each photo's largest face, in the order of their paths.

    Each dict has `file`, and either `error` or the keys of `LightReport.to_dict`. A video gives one
    for each frame with a face, with `frame` and `time`. The arguments are those of `relight_files`,
    with `gamma`, `min_size`, `model`, and `every`: the seconds between the frames that are scored.
    """
    return _findings(Assess(**options), inputs, landmarks, workers, executor)


def _findings(
    task: Task,
    inputs: Inputs,
    landmarks: PathLike | None,
    workers: int | None,
    executor: "Executor | None",
) -> Iterator[Record]:
    job = Job(task, _listed(inputs), (), _path(landmarks))
    with closing(run_job(job, workers, executor)) as results:
        for result in results:
            for found in result.records if result.error is None else [{"error": result.error}]:
                yield {"file": result.source, **found}


def numbered_outputs(folder: PathLike, format: str | None, count: int) -> list[Output]:
    output = photo_output(_folder(folder), format)
    return [output._replace(tag=f"-{number:03}") for number in range(count)]


def _folder(output: PathLike) -> str:
    if checked_path(output) == STDOUT:
        raise InputError("the output is -, and stdout cannot hold a folder; expected its name")
    return os.path.join(output, "")


def _listed(inputs: Inputs) -> Iterable[PathLike]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else inputs


def _path(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def _finish(job: Job, workers: int | None, executor: "Executor | None") -> Report:
    done, skipped, failures = 0, 0, {}
    with closing(run_job(job, workers, executor)) as results:
        for result in results:
            if result.error is not None:
                failures[result.source] = result.error
            elif result.skipped:
                skipped += 1
            else:
                done += 1
    return Report(done, skipped, failures)
