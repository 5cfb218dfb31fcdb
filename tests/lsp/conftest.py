import pytest

from ctxls.engine import Session
from support.editor import running_editor
from support.messages import assistant, exchange, image, long_output, user


@pytest.fixture
async def editor():
    async with running_editor() as editor:
        yield editor


@pytest.fixture
def session(tmp_path):
    session = Session.create(tmp_path / "my séance #1", window=100_000)
    session.append(
        user("Use port 8080.", image()),
        *exchange("c1", long_output("make")),
        assistant("Done."),
        user("Now the tests."),
    )
    return session


@pytest.fixture
async def tab(editor, session):
    tab = editor.open(session.path)
    await tab.status(state="accepted")
    return tab
