"""Both fixes of `unplaced-edit`, as code actions."""

import pytest

from ctxls.engine import InvalidContextError, Session
from support.files import guarded_edit, publish

pytestmark = pytest.mark.slow

SECRET = "The staging database is at db7.internal, and its password is correct-horse."


@pytest.mark.parametrize(
    ("title", "sent"),
    [("Apply the edit here", "In short:"), ("Let the original go out", f"In short:\n{SECRET}")],
)
async def test_either_fix_lets_the_request_go(editor, tmp_path, title, sent):
    first, summary, last = (
        {"role": "user", "content": text}
        for text in (
            f"Mend the importer, which drops rows.\n{SECRET}",
            f"In short:\n{SECRET}",
            "Go.",
        )
    )
    history = [first, {"role": "assistant", "content": "Mended."}, last]
    session = Session.create(tmp_path / "native", dialect="anthropic", messages=history)
    assert guarded_edit(session.path, f"\n{SECRET}", "").succeeded
    with pytest.raises(InvalidContextError):
        session.sync([summary, last])

    tab = editor.open(session.path)
    await tab.status(state="accepted")
    assert await tab.rules() == ["unplaced-edit"]
    await tab.act("unplaced-edit", title)
    assert await tab.rules() == []
    publish(session.path, tab.text)
    assert session.sync([summary, last]).messages[0]["content"] == sent
