"""The experiments of both papers, each with its claims put to the test."""
