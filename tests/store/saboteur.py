"""Runs one `lact` command again and again in forked processes, and spoils each run at another moment.

    python saboteur.py FOLDER TRIALS ARGUMENT...

Each trial works in a copy of FOLDER/start. The command is then run again, unspoiled, in the same folder.
Any attempt to reach the network ends the process.
"""

import json
import os
import random
import resource
import shutil
import signal
import sys
import traceback
from pathlib import Path

from lact.cli import evaluate, main

WRITES = {"os.rename", "os.mkdir", "os.remove", "os.rmdir"}
NETWORK = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}
root, trials, *arguments = sys.argv[1:]
changes, kill_at = 0, None


def watch(event, details):
    global changes
    if event in NETWORK:
        os.write(2, f"network: {event} {details}\n".encode())
        os._exit(99)
    writes = event in WRITES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR))
    if writes and isinstance(details[0], str | Path) and Path(details[0]).absolute().is_relative_to(root):
        changes += 1
        if changes == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)


def run(folder):
    os.chdir(folder)
    try:
        evaluate.main(arguments[1:]) if arguments[0] == "eval" else main.main(arguments)
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 70
    return 0


def fork(folder, kill=None, most_bytes=None):
    global changes, kill_at
    if child := os.fork():
        return child
    changes, kill_at = 0, kill
    if most_bytes is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    os._exit(run(folder))


def status(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def copy(name):
    return shutil.copytree(Path(root, "start"), Path(root, name))


clean = copy("clean")
sys.addaudithook(watch)
# This also loads the libraries, once for all trials.
assert run(clean) == 0
moments, draw = changes, random.Random(0)
sizes = sorted({path.stat().st_size for path in clean.rglob("*") if path.is_file()} - {0})
statuses = {}
for moment in draw.sample(range(1, moments + 1), min(int(trials), moments)):
    folder = copy(f"killed-{moment}")
    statuses[folder.name] = [status(fork(folder, kill=moment)), status(fork(folder))]
for size in {sizes[-1], *draw.sample(sizes, min(int(trials) // 2, len(sizes)))}:
    folder = copy(f"full-{size}")
    statuses[folder.name] = [status(fork(folder, most_bytes=size // 2)), status(fork(folder))]
folder = copy("twice")
statuses[folder.name] = [min(map(status, [fork(folder), fork(folder)])), status(fork(folder))]
Path(root, "statuses.json").write_text(json.dumps(statuses))
