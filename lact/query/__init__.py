"""The query tree: its syntaxes, decomposition, exact answers and sampling."""
