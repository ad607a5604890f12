import os

import pytest
from hypothesis import settings

# Many tests start a Python, which would else compile pandas and Numba from source each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# No deadline, since the first example of a test may have to compile.
settings.register_profile("quick", deadline=None, derandomize=True, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MESA_LAYERED_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def give_up():
    """What to call when a test lacks something from outside. CI has it all, so there it fails."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def outside(pytestconfig, give_up):
    """The folder of real maps and of the real simulator's traces, which are not ours to ship."""
    folder = pytestconfig.rootpath.parent / "shared"
    if not (folder / "maps").is_dir():
        give_up(f"needs the RoboCup Rescue maps and traces in {folder}")
    return folder
