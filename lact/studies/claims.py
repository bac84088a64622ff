"""A paper's claim, and whether our measurements bear it out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as student

from lact.report.parts import Part, Table

Scores = NDArray[np.float64]  # (seeds, items), with NaN for an item that the measure does not apply to


class Estimate(NamedTuple):
    mean: float
    # The mean's variance from each source, with its degrees of freedom.
    variances: tuple[tuple[float, int], ...]

    @classmethod
    def of(cls, scores: Scores) -> Estimate:
        """Items and seeds each add their noise. For a paired comparison, give the differences."""
        scores = scores[:, ~np.isnan(scores).any(0)]
        if not scores.size:
            return cls(np.nan, ())
        sources = (means for means in (scores.mean(0), scores.mean(1)) if len(means) > 1)
        return cls(
            float(scores.mean()), tuple((each.var(ddof=1) / len(each), len(each) - 1) for each in sources)
        )

    def minus(self, other: Estimate) -> Estimate:
        """For estimates on different items."""
        return Estimate(
            self.mean - other.mean,
            self.variances + other.variances if self.variances and other.variances else (),
        )

    @property
    def margin(self) -> float:
        """Half the 95% interval, by Welch and Satterthwaite."""
        total = sum(variance for variance, _ in self.variances)
        if not total:
            return 0 if self.variances else np.inf
        freedom = total**2 / sum(variance**2 / count for variance, count in self.variances)
        return float(student.ppf(0.975, freedom) * total**0.5)

    def text(self, form: str = ".1f", scale: float = 100) -> str:
        if np.isnan(self.mean):
            return "-"
        return f"{self.mean * scale:{form}} ±{self.margin * scale:{form.lstrip('+')}}"


class Claim(NamedTuple):
    text: str
    measure: str
    gain: Estimate  # above 0 if the claim is true
    digits: int = 1
    scale: float = 100

    @property
    def verdict(self) -> Literal["held", "did not hold", "noise"]:
        if not abs(self.gain.mean) > self.gain.margin:
            return "noise"
        return "held" if self.gain.mean > 0 else "did not hold"


class Findings(NamedTuple):
    title: str
    claims: Sequence[Claim]
    parts: Sequence[Part]

    def all_parts(self) -> list[Part]:
        rows = [[c.text, c.verdict, c.measure, c.gain.text(f"+.{c.digits}f", c.scale)] for c in self.claims]
        headings = ["The paper's claim", "Here", "Measure", "In its favour"]
        return [Table("Claims, with 95% intervals", headings, rows, text_columns=3), *self.parts]
