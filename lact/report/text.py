"""Users' text on a terminal."""

import re


def printable(text: str) -> str:
    """Text whose control characters cannot drive the terminal."""
    return re.sub(
        r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]",
        lambda match: ascii(match[0])[1:-1],
        text,
    )


def print_line(text: str) -> None:
    print(printable(text).replace("\n", "\\n"))
