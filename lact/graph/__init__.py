"""The graph as arrays, and the places it is read from."""
