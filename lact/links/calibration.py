"""Probabilities from labels that miss some true facts.

A hold-out labels only a share of the facts that a model lacks. The rest look like wrong candidates, so a
candidate is labelled with that share of its probability of being true.
"""

import torch
from torch import Tensor

# As many facts are taken to be missing again as validation holds: in a benchmark, the test split.
VALID_SHARE = 0.5
# With few labels, the slope stays near 1 and the offset near 0.
_SLOPE_PRIOR, _OFFSET_PRIOR = 20.0, 1.0


def partial_label_losses(log_odds: Tensor, label: Tensor, labelled_share: float) -> Tensor:
    """Cross-entropies of the labels, (n,), where `log_odds` are those of being true."""
    log_true, log_false = torch.nn.functional.logsigmoid(log_odds), torch.nn.functional.logsigmoid(-log_odds)
    shares = log_odds.new_tensor([labelled_share, 1 - labelled_share]).log()
    return -torch.where(label > 0, log_true + shares[0], torch.logaddexp(log_false, log_true + shares[1]))


def calibrate(log_odds: Tensor, label: Tensor, weight: Tensor) -> tuple[float, float]:
    """The slope and offset that make log-odds fit validation labels."""
    log_odds = log_odds.double()
    line = torch.zeros(2, dtype=torch.float64, requires_grad=True)  # the slope's logarithm keeps the order
    optimiser = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        losses = partial_label_losses(line[0].exp() * log_odds + line[1], label, VALID_SHARE)
        total = (losses * weight).sum() + _SLOPE_PRIOR * line[0] ** 2 + _OFFSET_PRIOR * line[1] ** 2
        total.backward()
        return total

    optimiser.step(loss)
    return line[0].exp().item(), line[1].item()
