"""Queries and evidence as text, and generated text as answers."""
