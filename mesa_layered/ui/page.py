"""The base of all pages, which takes commands from the browser and reports their errors."""

from collections.abc import Sequence
from typing import Any

from mesa_layered.ui.fields import Field
from mesa_layered.ui.uploads import Uploads
from mesa_layered.ui.worker import Worker

FIRST_TIME = "Getting ready. The very first time, the rules compile for up to a minute."


class Page:
    """The state of one page in one browser tab. It does not depend on Solara.

    The command ``{"do": "seek", "cycle": 5}`` calls the method ``do_seek(cycle=5)``.

    Attributes:
        message: The error message of the last change, if that change was refused.
        refusals: The number of refused changes. When it increases, a form shows its values again.
        download: The last file that was sent to the browser.
    """

    def __init__(self) -> None:
        self.worker, self.uploads = Worker(self.refuse), Uploads()
        self.message, self.refusals = "", 0
        self.download: dict[str, Any] = {"number": 0}

    def fields(self) -> list[Field]:
        """Return the page's settings and buttons."""
        raise NotImplementedError

    def open(self) -> None:
        """Prepare the page's first content, unless the page already has content."""
        raise NotImplementedError

    def close(self) -> None:
        """Stop all work."""
        self.worker.stop()
        self.uploads.close()

    def obey(self, command: dict[str, Any], pieces: Sequence[bytes] = ()) -> None:
        """Run a command. If the command fails, set `message`."""
        arguments = {name: value for name, value in command.items() if name != "do"}
        try:
            getattr(self, f"do_{command['do']}")(*pieces, **arguments)
        except (ValueError, TypeError, OSError) as error:
            self.refuse(error)

    def refuse(self, error: Exception) -> None:
        """Show an error as the page's message."""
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
        """Send a file to the browser as a download."""
        self.download = {"number": self.download["number"] + 1, "name": name, "text": text}

    def do_look(self) -> None:
        """Do nothing. The browser polls with this command while the worker is busy."""

    def do_dismiss(self) -> None:
        """Clear the message."""
        self.message = ""

    def do_upload(self, size: int) -> None:
        """Start an upload of ``size`` bytes."""
        self.uploads.begin(size)

    def do_piece(self, piece: bytes = b"", *, path: str) -> None:
        """Receive one chunk of an uploaded file."""
        self.uploads.add(path, piece)
