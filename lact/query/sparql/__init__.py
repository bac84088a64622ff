"""SPARQL as a query tree: the conversion of a formula to a tree in LACT Appendix B."""
