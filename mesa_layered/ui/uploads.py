"""The files uploaded to one page. They are deleted when the page closes."""

import os
import tempfile
from pathlib import Path, PurePosixPath

MAX_UPLOAD = 200_000_000


class Uploads:
    """Assembles files from the chunks that a browser sends.

    Attributes:
        root: A temporary folder, with a folder inside for each upload.
    """

    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.root = Path(self._temporary.name)
        self._count = self._size = 0

    @property
    def _folder(self) -> Path:
        return self.root / f"upload-{self._count}"

    def begin(self, size: int) -> None:
        """Start an upload. ``size`` is the number of bytes that the browser has announced."""
        self._count, self._size = self._count + 1, 0
        _check(size)

    def add(self, path: str, piece: bytes) -> None:
        """Append a chunk to one file of the upload."""
        self._size += len(piece)
        _check(self._size)
        file = self._folder.joinpath(*PurePosixPath(path).parts).resolve()
        if not file.is_relative_to(self._folder.resolve()):
            raise ValueError(f"A file cannot be named {path!r}.")
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as opened:
            opened.write(piece)

    def finish(self) -> Path:
        """Return the file or folder that was sent."""
        for sent in self._folder.glob("*"):
            return sent
        raise ValueError("That folder holds no map. Choose one with map.gml, or with building.bin.")

    def hide_folders(self, message: str) -> str:
        """Remove the temporary folders from the paths in a message."""
        for number in range(1, self._count + 1):
            message = message.replace(f"{self.root / f'upload-{number}'}{os.sep}", "")
        return message

    def close(self) -> None:
        """Delete all uploaded files."""
        self._temporary.cleanup()


def _check(size: int) -> None:
    if size > MAX_UPLOAD:
        raise ValueError(f"That is more than the {MAX_UPLOAD // 10**6} MB that the app takes.")
