import ipyvue
import pytest
import solara
from solara.lab import headers

from mesa_layered.ui import app_routes


@pytest.mark.parametrize(
    ("origin", "shown"), [("http://localhost:8765", True), ("https://elsewhere.example", False)]
)
def test_only_the_apps_own_address_gets_a_page(origin, shown):
    before = headers.value
    headers.value = {"host": ["localhost:8765"], "origin": [origin]}
    try:
        routes = app_routes()
        layout = routes[0].layout(children=[solara.Text("the page")])
        _, page = solara.render(
            solara.RoutingProvider(children=[layout], routes=routes, pathname="/"),
            handle_error=False,
        )
        assert bool(page.find(ipyvue.Html, children=["the page"]).widgets) == shown
        page.close()
    finally:
        headers.value = before
