"""LACT on FB15k-237, from the data to the score table.

    accelerate launch --config_file accelerate_config.yaml recipes/lact_fb15k237.py [overrides]

The paper's MRR, from its own unreleased scorer: avg_p 57.0, avg_ood 44.4, avg_n 21.9.
"""

from lact.cli.recipe import run_recipe
from lact.train.settings import PAPER

if __name__ == "__main__":
    # The paper gives no corpus size. This is FB15k's, scaled by the number of training 1p queries.
    run_recipe("fb15k-237", PAPER | {"examples": 820_000})
