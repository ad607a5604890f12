import json

import pytest

from mesa_layered.ui.compare_page import ComparePage
from mesa_layered.ui.pursuit import PursuitPage
from mesa_layered.ui.rescue import RescuePage


class Visitor:
    """Commands a page as a browser does, and waits for its worker."""

    def __init__(self, page):
        self.page = page

    def do(self, command, **arguments):
        self.page.obey({"do": command, **arguments})
        self.page.worker.wait()
        return self

    def set(self, **settings):
        for name, value in settings.items():
            self.do("set", name=name, value=value)
        return self

    def upload(self, command, files):
        self.page.obey({"do": "upload", "size": sum(map(len, files.values()))})
        for path, content in files.items():
            for piece in (content[:100], content[100:]):
                self.page.obey({"do": "piece", "path": path}, [piece])
        return self.do(command)

    def frame(self):
        frame = self.page.frame(self.page.view)
        json.dumps([frame, [field.to_data() for field in self.page.view.fields()]], allow_nan=False)
        return frame


def visit(page, **settings):
    page.setup = page.setup.but(settings={**page.setup.settings, **settings})
    page.open()
    page.worker.wait()
    yield Visitor(page)
    page.close()


@pytest.fixture
def pursuit():
    yield from visit(PursuitPage(), generations=4)


@pytest.fixture
def rescue():
    yield from visit(RescuePage())


@pytest.fixture(params=["pursuit", "rescue"])
def world(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def comparing(pursuit, rescue):
    page = ComparePage({"pursuit": pursuit.page, "rescue": rescue.page})
    yield Visitor(page).set(generations=2, seeds=2)
    page.close()
