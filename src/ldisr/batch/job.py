"""A task, the files to run it on, and where its outputs go."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ldisr.batch.paths import Output
from ldisr.batch.task import Task
from ldisr.files.atomic import PathLike

REPORT = "ldisr-failures.csv"
MANIFEST = "manifest.csv"


@dataclass(frozen=True)
class Job:
    task: Task
    #: Files and folders. Only a sequence of one file can have files, not folders, as outputs.
    inputs: Iterable[PathLike]
    outputs: Sequence[Output] = ()
    #: One landmark file for all inputs, or a folder that mirrors them.
    landmarks: str | None = None
    #: Other files that the settings came from, which no output may replace.
    sources: Sequence[str] = ()
    #: Where failures are listed; by default in the first output folder.
    report: str | None = None
    #: The keys of the records, if a manifest is to list each beside its output.
    manifest: Sequence[str] = ()

    def only_file(self) -> str | None:
        """The input, if this job is one file that needs no workers and no journal."""
        if not isinstance(self.inputs, Sequence) or len(self.inputs) != 1 or self.report:
            return None
        direct = not self.outputs or any(output.is_file for output in self.outputs)
        return os.fspath(self.inputs[0]) if direct and not Path(self.inputs[0]).is_dir() else None

    def read_files(self) -> list[str]:
        """All that the job reads apart from its inputs."""
        given = (self.task.model, self.landmarks, *self.sources)
        return [path for path in given if isinstance(path, str)]
