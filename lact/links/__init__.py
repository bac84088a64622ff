"""The link model: probabilities of missing edges, and the ranking of any query's answers over them."""
