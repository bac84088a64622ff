"""ChainsFormer on FB15k-237, from the data to the table of errors.

    python recipes/chainsformer_fb15k237.py [--paper] [overrides]

The paper's normalised errors: MAE 0.0252, RMSE 0.0583.
"""

from lact.cli.numeric_recipe import run_recipe

if __name__ == "__main__":
    run_recipe("fb15k-237")
