"""What every command shares: logging, errors without tracebacks, and common options."""

import atexit
import gc
import io
import logging
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from lact.errors import LactError
from lact.launch import is_first_process
from lact.report.text import printable

if TYPE_CHECKING:
    from pydantic import BaseModel

GraphArgument = Annotated[str, Parameter(help="A graph's name or folder, or a run.")]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
JsonFlag = Annotated[bool, Parameter(name="--json", negative="", help="Print one JSON object.")]
Overwrite = Annotated[bool, Parameter(negative="", help="Replace a model trained with other settings.")]
Config = Annotated[Path | None, Parameter(help="A YAML file of settings. Options win over it.")]
DryRun = Annotated[
    bool, Parameter(negative="", help="Print the examples, tokens, steps and memory, and train nothing.")
]
FLAT = Parameter(name="*")


def new_app(name: str, help: str | None = None) -> App:
    return App(
        name=name,
        help=help,
        version=lambda: version("lact"),
        default_parameter=Parameter(negative_iterable="", negative_none=""),
        result_action="return_none",
    )


def given(settings: BaseModel | None) -> dict[str, Any]:
    """The settings that the user typed, so that the others can come from a file, a recipe or a run."""
    return settings.model_dump(exclude_unset=True) if settings else {}


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _skip_last_collection() -> None:
    """It takes most of a second with torch and Numba. Triton, though, prints each object that it misses."""
    if "triton" not in sys.modules:
        gc.freeze()


def launch(app: App, arguments: list[str] | None = None) -> None:
    # Reading a graph makes millions of objects and no cycles, so the collector should look seldom.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    # The libraries draw a progress bar for every file they read.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "0" if sys.stderr.isatty() else "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("lact")
    logger.addHandler(handler := logging.StreamHandler())
    handler.setFormatter(_Printable())
    # Under a launcher, the first process speaks for all.
    logger.setLevel(logging.INFO if is_first_process() else logging.ERROR)
    logger.propagate = False
    try:
        app(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (LactError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
