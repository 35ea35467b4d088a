"""Apache Kafka's jars: fetched once per user, and checked against pinned digests before every `up`."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from nightrun.errors import NightrunError
from nightrun_infra.home.files import locked, private_folder, xdg_folder


@dataclass(frozen=True)
class Jar:
    sha256: str
    group: str
    artifact: str
    version: str

    @property
    def path(self) -> Path:
        return cache() / f"{self.artifact}-{self.version}.jar"

    def is_at(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def cache() -> Path:
    return xdg_folder("XDG_CACHE_HOME", ".cache") / "jars"


def kafka_jars() -> list[Jar]:
    return listed(files("nightrun_infra.kafka").joinpath("jars.txt").read_text())


def listed(text: str) -> list[Jar]:
    """Each line has a digest and Maven coordinates."""
    return [Jar(digest, *coordinates.split(":")) for digest, coordinates in map(str.split, text.splitlines())]


def fetch(jars: Sequence[Jar], say: Callable[[str], None]) -> None:
    if all(jar.is_at(jar.path) for jar in jars):
        return
    with locked(private_folder(cache()) / "fetch.lock", wait=True):
        missing = [jar for jar in jars if not jar.is_at(jar.path)]
        if missing:
            say(f"Fetching Apache Kafka into {cache()} ({len(missing)} of {len(jars)} files)")
        # jgo writes in place and trusts what it finds, so it gets an empty folder each time.
        downloads = cache() / "downloads"
        shutil.rmtree(downloads, ignore_errors=True)
        try:
            with ThreadPoolExecutor(6) as pool:
                list(pool.map(lambda jar: _download(jar, downloads), missing))
        finally:
            shutil.rmtree(downloads, ignore_errors=True)


def _download(jar: Jar, downloads: Path) -> None:
    from jgo.maven import MavenContext

    maven = MavenContext(repo_cache=downloads, local_repos=[Path.home() / ".m2" / "repository"], timeout=30)
    try:
        found = maven.project(jar.group, jar.artifact).at_version(jar.version).artifact().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise NightrunError(
            f"Could not fetch {jar.path.name} from Maven Central ({type(error).__name__}). The first start needs the "
            f"network.\nCheck it and HTTPS_PROXY, copy {cache()} from another machine, or name a broker with --kafka."
        ) from error
    if not jar.is_at(found):
        source = "as downloaded" if found.is_relative_to(downloads) else f"in {found.parent}"
        raise NightrunError(
            f"{jar.path.name} {source} does not have the SHA-256 that Nightrun expects, so it was not used.\n"
            "Delete any damaged copy, check any proxy, and try again."
        )
    draft = shutil.copyfile(found, private_folder(downloads) / jar.path.name)
    draft.replace(jar.path)
