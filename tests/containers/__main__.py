"""Builds the image, and puts the Compose stack through faults under Podman. See docs/guides/deployment.md."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from chaos import sandbox
from containers import stand_ins
from containers.checks import CHECKS
from containers.podman import Podman
from containers.stack import Stack
from deploy import compose


def build(stack: Stack, use_stand_ins: bool) -> None:
    """The one part that uses the host's network."""
    stack.podman.configure(netns="host")
    stack.check_out()
    with stack.podman.serving():
        if use_stand_ins:
            stand_ins.make(stack.podman)
        else:
            stack.compose("pull", "postgres")
        print("Building the image")
        stack.compose("build")
    stack.podman("image", "prune", "--force")


def check(stack: Stack, names: list[str]) -> None:
    """In the sandbox, which has no network but the stack's, and whose end is the end of every container."""
    stack.podman.configure(netns="private")
    with stack.podman.serving(), stack.podman.checking_health():
        try:
            for name in names:
                began = time.monotonic()
                saw = CHECKS[name](stack)
                print(f"{name:<18}{time.monotonic() - began:4.0f} s  {saw}")
        except BaseException:
            stack.save_logs()
            raise
        finally:
            stack.podman.remove_all_but_images()
    print(f"{len(names)} passed, 0 failed")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m containers", description=__doc__)
    parser.add_argument("--stand-ins", action="store_true", help="make the base images with debootstrap, and pull none")
    parser.add_argument("--scratch", type=Path, metavar="DIR", help="keep the images there, for the next run")
    parser.add_argument("--compose", type=shlex.split, default=compose.program(), metavar="PROGRAM")
    parser.add_argument("--only", nargs="+", choices=CHECKS, metavar="CHECK", help=f"of {', '.join(CHECKS)}")
    parser.add_argument("--part", choices=("build", "check"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if os.geteuid():
        parser.error("it makes networks and mounts, so run it as root")
    if subprocess.check_output([*options.compose, "version", "--short"], text=True).startswith("1."):
        parser.error("it needs Compose 2 or later: name one with --compose")
    scratch = (options.scratch or Path(tempfile.mkdtemp(prefix="nightrun-containers-", dir="/var/tmp"))).resolve()
    # Apart, so that a stand-in is never taken for the real image.
    stack = Stack(Podman(scratch / ("stand-ins" if options.stand_ins else "real")), options.compose)
    again = [sys.executable, "-u", "-m", "containers", *sys.argv[1:]]
    if options.part == "check" and not sandbox.is_entered():
        sandbox.enter(again)
    if options.part:
        stack.podman.hide_the_hosts_state()
        if options.part == "build":
            build(stack, options.stand_ins)
        else:
            check(stack, [name for name in CHECKS if name in ("example", *(options.only or CHECKS))])
        return 0
    again.append(f"--scratch={scratch}")
    try:
        subprocess.run(["unshare", "--mount", *again, "--part=build"], check=True)
        subprocess.run([*again, "--part=check"], check=True)
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        print(f"It failed. The logs and the images are in {stack.podman.folder}")
        return 1
    shutil.rmtree(stack.folder if options.scratch else scratch)
    print("The base images were stand-ins." if options.stand_ins else "The base images were the real ones.")
    return 0


sys.exit(main())
