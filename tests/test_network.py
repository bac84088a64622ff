from tests.support import TINY_TRAINING, run_python

SCRIPT = """
import os, sys
del os.environ["HF_HUB_DISABLE_TELEMETRY"]
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(99))
import transformers, trl
import lact
lact.fine_tune(*sys.argv[1:3], model=sys.argv[3], **{settings})
"""


def test_a_script_that_imports_transformers_first_reports_nothing(graph_folder, tiny_model, tmp_path):
    script, quiet = SCRIPT.format(settings=TINY_TRAINING), {"HF_HUB_DISABLE_TELEMETRY": "1"}
    # TRL would keep quiet in CI by itself.
    result = run_python("-c", script, graph_folder, tmp_path, tiny_model, check=False, CI="", **quiet)
    assert result.returncode == 0, result.stderr[-2000:]
