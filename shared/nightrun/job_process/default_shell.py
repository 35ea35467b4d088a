"""The shell for commands that name none. Dash misreads what people write for bash, and may then report success."""

import shutil


def bash_or_sh() -> str:
    return shutil.which("/bin/bash") or shutil.which("bash") or "/bin/sh"
