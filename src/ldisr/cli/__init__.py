"""The `ldisr` command. Each module of `commands` holds one subcommand, named `command`."""

import importlib
import io
import os
import pkgutil
import sys
from typing import Any

import click

import ldisr
from ldisr.cli import commands
from ldisr.cli.output import complain
from ldisr.errors import Error

_INTERRUPTED = 130


class _Commands(click.Group):
    """Imports only the subcommand that is run, and turns its errors into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            complain("interrupted")
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except (Error, OSError, MemoryError) as error:
            complain(str(error) or "out of memory")
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(ldisr.__version__, prog_name="ldisr")
def main() -> None:
    """Relight faces, estimate their lighting, and track and identify them."""
    # What OpenCV would log comes back as an error anyway.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # A file's name may be any bytes.
