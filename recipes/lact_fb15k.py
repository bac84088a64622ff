"""LACT on FB15k, from the data to the score table.

    accelerate launch --config_file accelerate_config.yaml recipes/lact_fb15k.py [overrides]

The paper's MRR, from its own unreleased scorer: avg_p 82.6, avg_ood 71.9, avg_n 56.9.
"""

from lact.cli.recipe import run_recipe
from lact.train.settings import PAPER

if __name__ == "__main__":
    # The paper gives no corpus size. This is about that of BetaE's training queries.
    run_recipe("fb15k", PAPER | {"examples": 1_500_000})
