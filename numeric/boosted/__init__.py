"""The default method: boosted trees on statistics of the chains."""
