"""The Llama example, run as a user would run it. It checks its own results."""

import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "python" / "llama.py"


def test_the_loss_curve_matches_the_original():
    done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, check=False)
    print(done.stdout)
    assert done.returncode == 0, done.stderr[-4000:]
    assert done.stdout.count("5 norms") == 4
    assert done.stdout.endswith("ok\n")
