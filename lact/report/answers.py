"""One query's answers, and their proofs, for a reader."""

from collections.abc import Mapping
from typing import Any

from lact.report.tables import print_table
from lact.report.text import print_line

Row = Mapping[str, Any]


def print_answers(result: Row, most: Mapping[str, int] | None = None) -> None:
    """`most` bounds the answers of each status."""
    answers, total = result["answers"], result["total"]
    if most:
        answers = [
            row
            for status, count in most.items()
            for row in [r for r in answers if r["status"] == status][:count]
        ]
    if answers and "proof" in answers[0]:
        for row in answers:
            print_line(f"{row['label']}  {_status(row)}  {row['score']:.2f}")
            for line in proof_lines(row):
                print_line(f"    {line}")
    elif answers:
        rows = ([row["label"], row["id"], _status(row), f"{row['score']:.2f}"] for row in answers)
        print_table(["answer", "id", "status", "score"], rows, text_columns=3)
    if any(row["rests_on_absence"] for row in answers):
        print("* Rests on a fact being absent, which may be merely missing.")
    if len(answers) < total:
        print(f"Showing {len(answers)} of {total} answers. Raise --top to see more.")
    elif not answers:
        print("No answers.")
    if result["problem"]:
        print(f"The model's answer is incomplete: {result['problem'].replace('_', ' ')}.")


def proof_lines(row: Row) -> list[str]:
    return list(map(_step, row["proof"])) or ["named by the language model"] * (row["status"] == "predicted")


def _status(row: Row) -> str:
    return str(row["status"] + "*" * row["rests_on_absence"])


def _step(step: Row) -> str:
    status = "known" if step["status"] == "known" else f"{step['status']} {step['probability']:.2f}"
    if "attribute" in step:
        verdict = "meets" if step["holds"] else "fails"
        return f"{status:<15} {step['entity']['label']} {verdict} {step['query']} with {step['text']}"
    if step["status"] == "absent":
        return f"{status:<15} {step['entity']['label']} is not in {step['query']}"
    return f"{status:<15} {step['head']['label']} -{step['relation_label']}-> {step['tail']['label']}"
