"""Starting the app's server, and downloading the assets that it needs to work offline."""

import re
import shutil
import socket
import subprocess
import tarfile
import tempfile
from importlib import resources
from pathlib import Path

from solara.server import settings


def require_free(host: str, port: int) -> None:
    """Raise `ValueError` if the server cannot listen on an address."""
    try:
        family, *_ = socket.getaddrinfo(host, port)[0]
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise ValueError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None


def serve(host: str, port: int, browser: bool) -> None:
    """Serve the app until Ctrl-C."""
    from solara.__main__ import run

    options = ["--production", "--no-check-version", "--open" if browser else "--no-open"]
    run.main([f"{__package__}.launch", "--host", host, "--port", str(port), *options])


def fetch_assets() -> Path:
    """Put the files that Solara would get from a CDN into its cache, and return that folder."""
    cache = settings.assets.proxy_cache_dir
    for package in _packages():
        if not (cache / package / "package.json").exists():
            _unpack(package, cache / package)
    return cache


def _packages() -> list[str]:
    """Return the npm packages that Solara's page loads, with their versions."""
    files = ("server/templates/solara.html.j2", "widgets/vue/gridlayout.vue")  # SolaraViz's too
    text = "".join(resources.files("solara").joinpath(file).read_text("utf-8") for file in files)
    named = re.findall(r"}/((?:@[\w-]+/)?[\w-]+@[\w.-]+)", text)
    icons = settings.assets.fontawesome_path.split("/")[1]
    return [name for name in dict.fromkeys([*named, icons]) if "vuetify3" not in name]


def _unpack(package: str, folder: Path) -> None:
    if not (npm := shutil.which("npm")):
        raise ValueError("Getting Solara's scripts needs npm. Install Node.js.")
    with tempfile.TemporaryDirectory() as work:
        packed = subprocess.run([npm, "pack", package], cwd=work, capture_output=True, text=True)
        if packed.returncode:
            raise ValueError(f"npm could not get {package}: {packed.stderr.strip()}")
        with tarfile.open(next(Path(work).glob("*.tgz"))) as archive:
            archive.extractall(work, filter="data")
        # The manifest marks the package as complete, so it is copied last.
        manifest = Path(work, "package/package.json").rename(Path(work, "package.json"))
        shutil.copytree(Path(work, "package"), folder, dirs_exist_ok=True)
        shutil.copy(manifest, folder)
