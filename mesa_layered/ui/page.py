"""What every page does: it takes commands from the browser, and tells how they went."""

from collections.abc import Sequence
from typing import Any

from mesa_layered.ui.fields import Field
from mesa_layered.ui.uploads import Uploads
from mesa_layered.ui.worker import Worker

FIRST_TIME = "Getting ready. The very first time, the rules compile for up to a minute."


class Page:
    """The state of one page in one browser tab. It knows nothing of Solara.

    The command ``{"do": "seek", "cycle": 5}`` calls the method ``do_seek(cycle=5)``.

    Attributes:
        message: Why the last change was refused, if it was.
        refusals: How many have been, so that a form knows to show its values again.
        download: The file that the browser was last given.
    """

    def __init__(self) -> None:
        self.worker, self.uploads = Worker(self.refuse), Uploads()
        self.message, self.refusals = "", 0
        self.download: dict[str, Any] = {"number": 0}

    def fields(self) -> list[Field]:
        """Return the page's settings and buttons."""
        raise NotImplementedError

    def open(self) -> None:
        """Get something ready to see, unless there is."""
        raise NotImplementedError

    def close(self) -> None:
        """Stop all work."""
        self.worker.stop()
        self.uploads.close()

    def obey(self, command: dict[str, Any], pieces: Sequence[bytes] = ()) -> None:
        """Carry out a command, or else leave a message."""
        arguments = {name: value for name, value in command.items() if name != "do"}
        try:
            getattr(self, f"do_{command['do']}")(*pieces, **arguments)
        except (ValueError, TypeError, OSError) as error:
            self.refuse(error)

    def refuse(self, error: Exception) -> None:
        """Say why something was not done."""
        message = self.uploads.hide_folders(str(error))
        for field in self.fields():
            message = message.replace(f"{field.name}=", f"{field.label} = ")
        self.message = message
        self.refusals += 1

    def field(self, name: str) -> Field:
        """Return one of `fields`."""
        for field in self.fields():
            if field.name == name:
                return field
        raise ValueError(f"The page has no setting {name!r} now.")

    def offer(self, name: str, text: str) -> None:
        """Give the browser a file to keep."""
        self.download = {"number": self.download["number"] + 1, "name": name, "text": text}

    def do_look(self) -> None:
        """Change nothing. The browser asks for this while the worker is busy."""

    def do_dismiss(self) -> None:
        """Take the message away."""
        self.message = ""

    def do_upload(self, size: int) -> None:
        """Expect files."""
        self.uploads.begin(size)

    def do_piece(self, piece: bytes = b"", *, path: str) -> None:
        """Take part of a file."""
        self.uploads.add(path, piece)
