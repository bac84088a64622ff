"""What an import read, merged and left out."""

from dataclasses import dataclass, field
from typing import Any, Literal

Action = Literal["merged", "replaced", "left out", "note"]


@dataclass
class Report:
    sources: list[dict[str, Any]] = field(default_factory=list)
    remarks: list[dict[str, Any]] = field(default_factory=list)

    def read(self, source: str, rows: int, layout: str, columns: dict[str, str] | None = None) -> None:
        self.sources.append({"source": source, "rows": rows, "layout": layout, "columns": columns or {}})

    def remark(self, action: Action, count: int, what: str, example: str = "") -> None:
        """Nothing is said of a count of 0."""
        if count:
            self.remarks.append(
                {"action": action, "count": int(count), "what": what, "example": example[:300]}
            )
