"""The command line of a ChainsFormer recipe: train, then print the table of errors."""

import sys
from pathlib import Path

import lact
from lact.cli.numeric import Paper, Settings, evaluate
from lact.cli.shell import (
    Config,
    DryRun,
    GraphArgument,
    Output,
    Overwrite,
    given,
    launch,
    new_app,
)
from lact.launch import is_first_process
from lact.report.plans import print_plan


def run_recipe(benchmark: str) -> None:
    def recipe(
        *,
        graph: GraphArgument = benchmark,
        output: Output = Path("runs", f"chainsformer-{benchmark}"),
        paper: Paper = False,
        config: Config = None,
        overwrite: Overwrite = False,
        dry_run: DryRun = False,
        settings: Settings = None,
    ) -> None:
        if dry_run:
            if is_first_process():
                print_plan(lact.plan_numeric(graph, paper=paper, config=config, **given(settings)))
            return
        options = {"method": "chainsformer"} | given(settings)
        lact.train_numeric(graph, output, paper=paper, config=config, overwrite=overwrite, **options)
        if is_first_process():
            evaluate(output)
        lact.write_report(output)

    app = new_app(
        Path(sys.argv[0]).name, f"ChainsFormer on {benchmark}, from the data to the table of errors."
    )
    app.default(recipe)
    launch(app)
