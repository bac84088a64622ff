"""`lact study`."""

from pathlib import Path
from typing import Literal, get_args

import lact
from lact.cli.shell import Output
from lact.report.tables import print_parts
from lact.report.text import print_line
from lact.studies.names import Study


def study(
    *names: Study,
    output: Output = Path("runs/studies"),
    preset: Literal["small", "paper"] = "small",
    config: Path | None = None,
    launcher: str | None = None,
) -> None:
    """
    Parameters
    ----------
    names
        By default all of them.
    output
        The folder of the runs and pages. The same command continues, and studies share their runs.
    preset
        `small` suits a CPU, and `paper` needs many GPUs.
    config
        A YAML file that changes the preset.
    launcher
        The command that starts each tuning and scoring, such as "accelerate launch".
    """
    for name in names or get_args(Study):
        for findings in lact.run_study(name, output, preset=preset, config=config, launcher=launcher):
            print_line(f"== {findings.title}")
            print_parts(findings.all_parts())
            print(flush=True)
