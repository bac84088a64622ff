"""`lact` with a hook on the model's input: it records each pass, and can kill the process at one."""

import json
import os
import signal
import sys
from pathlib import Path

import torch

from lact.cli.main import main

passes = 0


def record(module, arguments):
    global passes
    if isinstance(module, torch.nn.Embedding):
        passes += 1
        if str(passes) == os.environ.get("KILL_AT_PASS"):
            os.kill(os.getpid(), signal.SIGKILL)
        if folder := os.environ.get("RECORD_IN"):
            with Path(folder, f"rank{os.environ.get('RANK', 0)}.jsonl").open("a") as file:
                print(json.dumps(arguments[0].flatten().tolist()), file=file)


if __name__ == "__main__":
    torch.nn.modules.module.register_module_forward_pre_hook(record)
    main(sys.argv[1:])
