"""Showing where a query's text went wrong."""

import re

from lark import UnexpectedInput


def error_place(text: str, error: UnexpectedInput) -> int:
    ended = getattr(getattr(error, "token", None), "type", None) == "$END"
    return len(text) if ended else error.pos_in_stream or 0


def pointing_at(text: str, place: int) -> str:
    start = max(0, place - 60)
    excerpt = re.sub(r"\s", " ", text[start : place + 30])
    return f"  {excerpt}\n  {' ' * (place - start)}^"


def syntax_message(text: str, place: int) -> str:
    ended = place == len(text)
    problem = "The query ends too soon" if ended else f"Syntax error at character {place + 1} of the query"
    return f"{problem}:\n{pointing_at(text, place)}"
