"""The app's Solara components. They only pass commands to the pages, and pictures back."""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import solara
import solara.checks
from solara.lab.utils.headers import headers
from solara.server import settings

from mesa_layered._core import checks
from mesa_layered.ui.compare_page import ComparePage
from mesa_layered.ui.fields import Field
from mesa_layered.ui.markup import style_sheet
from mesa_layered.ui.model_page import ModelPage, ReplayPage
from mesa_layered.ui.page import Page
from mesa_layered.ui.pursuit import PursuitPage
from mesa_layered.ui.rescue import RescuePage
from mesa_layered.ui.uploads import MAX_UPLOAD
from mesa_layered.ui.world_page import Frame, WorldPage

Tell: TypeAlias = Callable[..., None]

_EMPTY_FRAME = Frame([], 0, "", "", "", "")
_pages: Any = solara.create_context({})


@solara.component_vue("web/form.vue", vuetify=False)
def Form(controls: str, command: str, refusals: int, limit: int, event_tell: Tell) -> None:
    """Settings and buttons."""


@solara.component_vue("web/status.vue", vuetify=False)
def Status(progress: Any, message: str, download: dict[str, Any], event_tell: Tell) -> None:
    """The worker's progress and the page's message. It polls while the worker is busy."""


@solara.component_vue("web/stage.vue", vuetify=False)
def Stage(scene: str, focus: Any, picture: str, event_tell: Tell) -> None:
    """The picture, to pan, zoom and click. It takes JSON, since Solara and Vue traverse lists."""


@solara.component_vue("web/player.vue", vuetify=False)
def Player(timeline: dict[str, Any], event_tell: Tell) -> None:
    """Play, pause, step, reset, speed and timeline. It asks for one frame at a time."""


@solara.component_vue("web/rules.vue", vuetify=False)
def RuleEditor(systems: list[Any], event_tell: Tell) -> None:
    """The tables of fuzzy rules."""


@solara.component
def Shell(make_pages: Callable[[], dict[str, Page]], children: Sequence[Any]) -> None:
    """Give a browser tab its own pages, and close them with it."""
    pages = solara.use_memo(make_pages, [])
    solara.use_effect(lambda: lambda: _close(pages), [])
    _pages.provide(pages)
    here, routes = solara.use_route(peek=True)
    with solara.Div(classes=["ml-app"]):
        solara.Title("mesa-layered")
        solara.Style(style_sheet("panels") + style_sheet("app"))
        with solara.v.Html(tag="nav"):
            solara.v.Html(tag="b", children=["mesa-layered"])
            for route in routes:
                with solara.Link(route, classes=["ml-here"] if route is here else []):
                    solara.Text(route.label or "")
        if _is_from_another_site():
            solara.Text("Open the app at its own address.")
        else:
            solara.Div(children=list(children), classes=["ml-main"])


@solara.component
def World(name: str) -> None:
    """The page of one model."""
    page: WorldPage[Any] = solara.use_context(_pages)[name]
    tell = _use_page(page)
    progress, view = page.worker.progress, page.view  # in this order, or an update is lost
    frame = page.frame(view) if view else _EMPTY_FRAME
    timeline = {"cycle": view and view.cycle, "last": view and view.last_cycle, "hold": frame.hold}
    with solara.Div(classes=["ml-page"]):
        with solara.Div(classes=["ml-settings"]):
            _form(page, page.fields(), "set", tell)
        with solara.Div(classes=["ml-centre"]):
            _html(frame.caption, "ml-caption")
            Stage(
                scene=view.scene if view else "",
                focus=view and view.focus,
                picture=json.dumps(frame.panes),
                event_tell=tell,
            )
            _html(frame.legend, "ml-panel")
            Player(timeline=timeline | {"answered": page.answered}, event_tell=tell)
        with solara.Div(classes=["ml-side", "ml-panel"]):
            _html(frame.charts, "ml-charts")
            _form(page, view.fields() if view else [], "view", tell)
            if isinstance(page, RescuePage):
                RuleEditor(systems=page.fuzzy_systems(), event_tell=tell)
            _html(frame.inspector, "ml-inspector")
            _html(frame.appendix, "ml-appendix")
        Status(progress=progress, message=page.message, download=page.download, event_tell=tell)


@solara.component
def Compare() -> None:
    """The page that runs a comparison."""
    page: ComparePage = solara.use_context(_pages)["compare"]
    tell = _use_page(page)
    progress = page.worker.progress
    with solara.Div(classes=["ml-page"]):
        with solara.Div(classes=["ml-settings"]):
            _form(page, page.fields(), "set", tell)
        with solara.Div(classes=["ml-centre"]):
            _html(page.caption, "ml-caption")
            _html(page.result, "ml-report")
        Status(progress=progress, message=page.message, download=page.download, event_tell=tell)


def app_routes(*pages: ModelPage, papers: bool = True) -> list[solara.Route]:
    """Return the app's routes. Assign them to ``routes`` in a file that ``solara run`` starts.

    Args:
        *pages: The pages of your own models.
        papers: Whether the pursuit page and the rescue page come before your pages.
    """
    # Turn off Solara's telemetry. Also turn off its check on the first visit, which contacts its
    # makers from a component whose removal resets the state of the page.
    settings.telemetry.mixpanel_enable = False
    solara.checks.should_perform_solara_check = lambda: False

    for page in pages:
        checks.subclass("The class of each page", type(page), ModelPage)
    worlds: list[tuple[str, str, Callable[[], WorldPage[Any]]]] = []
    if papers:
        worlds = [("pursuit", "Pursuit", PursuitPage), ("rescue", "Rescue", RescuePage)]
    worlds += [(page._path, page.name, functools.partial(ReplayPage, page)) for page in pages]
    if not worlds or len({"compare", *(path for path, _, _ in worlds)}) <= len(worlds):
        raise ValueError("The app needs one page or more, each with a name of its own.")

    def make_pages() -> dict[str, Page]:
        made = {path: make() for path, _, make in worlds}
        return {**made, "compare": ComparePage(made)}

    @solara.component
    def Layout(children: Sequence[Any] = ()) -> None:
        Shell(make_pages, children)

    (first, first_label, _), *others = worlds
    return [
        solara.Route("/", component=_page_of(first), label=first_label, layout=Layout),
        *(solara.Route(path, component=_page_of(path), label=label) for path, label, _ in others),
        solara.Route("compare", component=Compare, label="Compare"),
    ]


def _page_of(name: str) -> Any:
    @solara.component
    def OneWorld() -> None:
        World(name).key(name)

    return OneWorld


def _close(pages: dict[str, Page]) -> None:
    for page in pages.values():
        page.close()


def _is_from_another_site() -> bool:
    """Return True for a cross-origin connection, which Solara itself allows."""
    sent = headers.value or {}
    hosts = [*sent.get("host", ()), *sent.get("x-forwarded-host", ())]
    return any(urlsplit(origin).netloc not in hosts for origin in sent.get("origin", ()))


def _use_page(page: Page) -> Tell:
    """Open a page, and return the function that passes the browser's commands to it."""
    _, set_commands = solara.use_state(0)
    solara.use_memo(page.open, [])

    def tell(command: dict[str, Any], pieces: Sequence[bytes] = ()) -> None:
        page.obey(command, pieces)
        set_commands(lambda count: count + 1)

    return solara.use_memo(lambda: tell, [])


def _form(page: Page, fields: list[Field], command: str, tell: Tell) -> None:
    text = json.dumps([field.to_data() for field in fields])
    Form(controls=text, command=command, refusals=page.refusals, limit=MAX_UPLOAD, event_tell=tell)


def _html(html: str, name: str) -> None:
    solara.HTML(unsafe_innerHTML=html, classes=[name])
