"""The manual's Neovim set-up, in real Neovim."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ctxls.engine import Session
from support.commands import shown_texts
from support.files import read, write
from support.messages import assistant, exchange, image, long_output, user

HERE = Path(__file__).parent


def find_neovim():
    editors = os.environ.get("CTXLS_TEST_EDITORS")
    if found := editors and shutil.which("nvim", path=Path(editors) / "bin"):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("tests/run found no Neovim.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("document", "sound", "broken"),
    [("text", "CTX_IMAGE ", "CTX_IMAGE x"), ("structured", '"assistant"', '"custom"')],
)
def test_write_is_the_guarded_save(tmp_path, document, sound, broken):
    session = Session.create(tmp_path / "my séance", document=document)
    session.append(
        user("😀 Use port 8080.", image()), *exchange("c1", long_output("make")), assistant("Done.")
    )
    session.next_request()
    (setup,) = re.findall(r"```lua\n(.*?)```", read(HERE.parents[1] / "docs/editors.md"), re.DOTALL)
    options = ["--headless", "-n", "-i", "NONE", "-u", write(tmp_path / "init.lua", setup)]
    script = "autocmd VimEnter * ++nested lua dofile(vim.env.SCRIPT)"
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "XDG_STATE_HOME": str(tmp_path),
        "SCRIPT": str(HERE / "neovim.lua"),
        "SOUND": sound,
        "BROKEN": broken,
    }
    command = [find_neovim(), *options, "-c", script, session.path]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    assert ended.returncode == 0, ended.stderr
    first, *_, reply, last = shown_texts(session.path)
    assert (first, reply, last) == ("😀 Use port 9090.", "Finished.", "Carry on.")
