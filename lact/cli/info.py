"""`lact info`."""

import json

import lact
from lact.cli.shell import GraphArgument, JsonFlag


def info(graph: GraphArgument, /, *, as_json: JsonFlag = False) -> None:
    counts = lact.describe(graph)
    if as_json:
        print(json.dumps(counts))
    else:
        from lact.report.graphs import print_info

        print_info(counts, graph)
