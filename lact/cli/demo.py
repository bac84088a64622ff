"""`lact demo`."""

from pathlib import Path

from lact.cli.shell import Output, Overwrite
from lact.corpus.settings import SMALL_MODEL
from lact.report.answers import print_answers
from lact.report.tables import percent, print_scores


def demo(
    *, output: Output = Path("runs/demo"), model: str = SMALL_MODEL, overwrite: Overwrite = False
) -> None:
    """
    Parameters
    ----------
    output
        The run's folder.
    model
        The causal language model to tune.
    """
    from lact.pipeline.demo import NUMERIC_QUESTION, QUESTION, READING_TYPES, reading_f1, run_demo

    result = run_demo(output, model=model, overwrite=overwrite)
    print_scores(result["tuned"])
    tuned, untuned = (percent(reading_f1(result[which])) for which in ("tuned", "untuned"))
    print(
        f"\nMean easy F1 of the model's own lists on {', '.join(READING_TYPES)}: {tuned} (untuned: {untuned})"
    )
    print(f"\n$ lact ask {output} '{QUESTION}'")
    print_answers(result["answers"])
    print(f"\n$ lact ask {output} '{NUMERIC_QUESTION}' --observed train --explain")
    print_answers(result["numeric"])
    print("\nThe geo graph is made from the data of GeoNames (geonames.org), under CC BY 4.0.")
