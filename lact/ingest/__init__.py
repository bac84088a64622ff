"""A user's tables and RDF, read into a graph."""
