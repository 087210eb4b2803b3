"""Other projects that the ports are tested against. Each is installed once, in the build folder."""

import os
import subprocess
import tempfile
from pathlib import Path

from simulation import ROOT, run

FOLDER = Path(os.environ.get("DUOMASK_BUILD_DIR", ROOT / "build")) / "peers"


def _once(name, install):
    """Two processes may both install it, and the first to finish wins."""
    if not (FOLDER / name).exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            made = install(Path(scratch))
            if not (FOLDER / name).exists():
                made.rename(FOLDER / name)
    return FOLDER / name


def debian_source(package):
    """From Debian 13, through the system's mirror. The system's own lists of packages stay as they are."""

    def install(folder):
        mirror = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Release: bookworm")
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (folder / "sources.list").write_text(f"deb-src [signed-by={keyring}] {mirror.split()[0]} trixie main\n")
        for needed in ("lists/partial", "cache/archives/partial", "source"):
            (folder / needed).mkdir(parents=True)
        places = {
            "Etc::SourceList": "sources.list",
            "Etc::SourceParts": "none",
            "State::Lists": "lists",
            "Cache": "cache",
        }
        apt = ["apt-get", "-qq", *(f"-oDir::{name}={folder / place}" for name, place in places.items())]
        run(*apt, "update")
        subprocess.run([*apt, "source", "--tar-only", "--download-only", package], cwd=folder, check=True)
        run("tar", "-xf", next(folder.glob("*.orig.tar.*z*")), "-C", folder / "source", "--strip-components=1")
        return folder / "source"

    return _once(package, install)


def chipwhisperer_python():
    """The client needs an older NumPy than duomask does."""

    def install(folder):
        run("/usr/bin/python3", "-m", "venv", folder / "environment")
        run(folder / "environment/bin/python", "-m", "pip", "install", "--quiet", "chipwhisperer==6.0.0")
        return folder / "environment"

    return _once("chipwhisperer", install) / "bin/python"
