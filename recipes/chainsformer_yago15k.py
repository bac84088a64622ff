"""ChainsFormer on YAGO15K, from the data to the table of errors.

    python recipes/chainsformer_yago15k.py [--paper] [overrides]

The paper's normalised errors: MAE 0.0160, RMSE 0.0467, on another split of the values.
"""

from lact.cli.numeric_recipe import run_recipe

if __name__ == "__main__":
    run_recipe("yago15k")
