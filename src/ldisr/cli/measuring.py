"""What `estimate` and `assess` share: findings as lines, CSV or JSON, and plots."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TextIO

import click

from ldisr.batch.paths import STDOUT, Output, identity
from ldisr.batch.task import Record, Result, Task
from ldisr.cli import options
from ldisr.cli.batch import Batch, print_records
from ldisr.cli.output import Table, printable
from ldisr.files.atomic import atomic_path
from ldisr.files.formats import suffix_of

finding_options = options.together(
    click.option("--plot", type=options.PATH, help="Draw the findings, in this file or folder."),
    click.option("--csv", "as_csv", is_flag=True, help="Print a table."),
    options.gamma,
    options.faces,
    options.overwrite,
    options.model,
    options.as_json,
    options.batch,
)
_TABLES = (".csv", ".json", ".jsonl")
Show = Callable[[Result], None]


@dataclass(frozen=True)
class Findings:
    """How a command words one input's findings, and makes a row of CSV of each."""

    line: Callable[[Result], str]
    row: Callable[[Record], Record]
    #: Whether a .json output is one table of all inputs, as the other kinds of file are.
    json_tables: bool = False

    def run(
        self,
        task: Task,
        output: str | None,
        plot: str | None,
        as_csv: bool,
        as_json: bool,
        landmarks: str | None,
        **batch: Any,
    ) -> None:
        if as_csv and as_json:
            raise click.UsageError("Give one of --csv and --json.")
        if output == STDOUT:
            output, as_json = None, not as_csv
        table = output if output and self._is_table(output) else None
        outputs = [] if table or not output else [_output(output, ".json", (".json",))]
        if plot:
            from ldisr.plots import new_figure

            new_figure(1, 1)  # Without matplotlib, say so once and not for every photo.
            outputs.append(_output(plot, ".png", options.PLOT_SUFFIXES))
        shows: list[Show] = [print_records] if as_json else [self._rows(Table())] if as_csv else []
        if not (shows or table or plot == STDOUT):
            shows = [lambda result: click.echo(f"{printable(result.source)}: {self.line(result)}")]

        def show(result: Result) -> None:
            for each in shows:
                each(result)

        job = Batch(**batch)
        if not table:
            job.run(task, outputs, show if shows else None, landmarks=landmarks)
            return
        if suffix_of(table) not in _TABLES:
            raise click.UsageError(f"{table}: expected a folder, or a name in {', '.join(_TABLES)}")
        read = (landmarks, job.files_from, job.report, *job.inputs)
        if identity(table) and identity(table) in [identity(path) for path in read if path]:
            raise click.UsageError(f"{table} is an input, which is never overwritten")
        with self._table(table) as write:
            shows.append(write)
            job.run(task, outputs, show, landmarks=landmarks)

    def _is_table(self, output: str) -> bool:
        return Output(output).is_file and (self.json_tables or suffix_of(output) != ".json")

    def _rows(self, table: Table) -> Show:
        def show(result: Result) -> None:
            for record in result.records:
                table.print({"file": result.source, **self.row(record)})

        return show

    @contextmanager
    def _table(self, path: str) -> Iterator[Show]:
        """Inputs that failed do not cost the others' rows; but with no row, an old table stays."""
        failure = None
        with (
            atomic_path(path) as temporary,
            open(temporary, "w", encoding="utf-8", errors="surrogateescape", newline="") as file,
        ):
            as_array = suffix_of(path) == ".json"
            try:
                yield (
                    self._rows(Table(file)) if suffix_of(path) == ".csv" else _json(file, as_array)
                )
            except click.exceptions.Exit as stop:
                if not file.tell():
                    raise
                failure = stop
            if as_array:
                file.write("\n]\n" if file.tell() else "[]\n")
        if failure:
            raise failure


def _output(path: str, suffix: str, known: tuple[str, ...]) -> Output:
    return Output(path, suffix, file_suffixes=known, video_suffix=suffix)


def _json(file: TextIO, as_array: bool) -> Show:
    def show(result: Result) -> None:
        for record in result.records:
            text = json.dumps({"file": result.source, **record})
            file.write((",\n" if file.tell() else "[\n") + text if as_array else text + "\n")

    return show
