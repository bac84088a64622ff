"""What `--dry-run` prints."""

from typing import Any

_COUNTS = ("examples", "tokens", "completion_tokens", "steps", "weights")


def print_plan(plan: dict[str, Any]) -> None:
    for name in _COUNTS:
        if name in plan:
            print(f"{name.replace('_', ' '):<18}{plan[name]:>16,}")
    print("\nEstimated memory per GPU, in GB, without the libraries' own")
    print("GPUs   weights and optimiser   activations    total")
    for row in plan["memory"]:
        weights, activations = row["weights"] / 1e9, row["activations"] / 1e9
        print(f"{row['gpus']:>4}{weights:>24.2f}{activations:>14.2f}{weights + activations:>9.2f}")
    for note in plan["notes"]:
        print(note)
