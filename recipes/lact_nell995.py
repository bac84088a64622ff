"""LACT on NELL995, from the data to the score table.

    accelerate launch --config_file accelerate_config.yaml recipes/lact_nell995.py [overrides]

The paper's MRR, from its own unreleased scorer: avg_p 60.1, avg_ood 32.0, avg_n 17.2.
"""

from lact.cli.recipe import run_recipe
from lact.train.settings import PAPER

if __name__ == "__main__":
    # The paper gives no corpus size. This is FB15k's, scaled by the number of training 1p queries.
    run_recipe("nell995", PAPER | {"examples": 590_000})
