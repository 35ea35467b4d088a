"""The last release, as git has it."""

import subprocess
import sys
from pathlib import Path

RELEASE = "5e68c4e7892ad565633b05ad9651979541fa2363"
ROOT = Path(__file__).parents[2]


def git(*words: str) -> bytes:
    done = subprocess.run(["git", "-C", ROOT, *words], capture_output=True)
    assert done.returncode == 0, f"this needs a clone that has the commit {RELEASE}: {done.stderr.decode()}"
    return done.stdout


def install(folder: Path) -> Path:
    """With the versions of libraries that it was released with. Returns its Python."""
    subprocess.run(["tar", "-xC", folder], input=git("archive", RELEASE), check=True)
    python, uv = folder / ".venv/bin/python", [sys.executable, "-m", "uv", "--quiet", "--directory", folder]
    subprocess.run([*uv, "venv", "--python", sys.executable], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "--constraints", "constraints.txt", "."], check=True)
    return python
