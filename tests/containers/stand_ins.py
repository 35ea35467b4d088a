"""Base images for a host that reaches Debian's packages but no image registry. They take the real ones' names."""

import re
import shutil
import ssl
import subprocess
from pathlib import Path

import yaml

from containers.podman import Podman
from deploy.compose import ROOT

_DEBIAN = "localhost/debian-stand-in"
_RECIPES = Path(__file__).parent / "base_images"


def make(podman: Podman) -> None:
    """Those that are missing."""
    names = {
        "python": re.search(r"^FROM (\S+)", (ROOT / "infra/Dockerfile").read_text(), re.MULTILINE)[1],
        "postgres": yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["postgres"]["image"],
    }
    if not podman.succeeds("image", "exists", _DEBIAN):
        _bootstrap(podman)
    for recipe, name in names.items():
        if not podman.succeeds("image", "exists", name):
            print(f"Making a stand-in for {name}")
            podman("build", "--format=docker", "--tag", name, "--file", _RECIPES / f"{recipe}.Dockerfile", _RECIPES)


def _bootstrap(podman: Podman) -> None:
    print("Making a Debian with debootstrap")
    root, archive = podman.folder / "debian", podman.folder / "debian.tar"
    shutil.rmtree(root, ignore_errors=True)
    command = ["unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", root]
    subprocess.run(command, env=podman.environment, stdout=subprocess.DEVNULL, check=True)
    shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/host-authorities.pem")
    how_to_fetch = ["Acquire::http", "Acquire::Check-Date", "Acquire::Check-Valid-Until"]
    (root / "etc/apt/apt.conf.d/host").write_bytes(subprocess.check_output(["apt-config", "dump", *how_to_fetch]))
    subprocess.run(["tar", "--create", "--file", archive, "--directory", root, "."], check=True)
    podman("import", "--quiet", "--change=ENV=PATH=/usr/local/bin:/usr/sbin:/usr/bin", archive, _DEBIAN)
    shutil.rmtree(root)
    archive.unlink()
