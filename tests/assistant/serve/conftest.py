import pytest

from tests.support.repairs import CAFE
from tests.support.serve import running

pytest.importorskip("wyoming", reason="needs the serve extra")


@pytest.fixture(scope="session")
def cafe(_isolated, tmp_path_factory):
    """The command, with a repair and no model, listening with real Whisper."""
    CAFE.save(path := tmp_path_factory.mktemp("served") / "cafe.json")
    with running("--repair", path, "--wyoming-port", "0") as server:
        yield server
