import json
import subprocess
import sys

import pytest

from ctxls.core.shell import command_line, windows_command_line


def test_a_command_runs_as_printed(tmp_path):
    words = [str(tmp_path / "Zoë's files" / "a & b.txt"), "--note", "(50%) ^ ; #", "", "end\\"]
    echo = "import json, sys; print(json.dumps(sys.argv[1:]))"
    line = command_line([sys.executable, "-c", echo, *words])
    assert json.loads(subprocess.check_output(line, shell=True)) == words


@pytest.mark.parametrize(
    ("words", "line"),
    [
        (["ctxls", "run", "--", "claude", "-p", "--x=1.5"], "ctxls run -- claude -p --x=1.5"),
        (["ctxls", "trim", r"C:\Zoë's\context.txt"], r'''ctxls trim "C:\Zoë's\context.txt"'''),
        (["ctxls", "show", "a,b", "@c", "d&e"], 'ctxls show "a,b" "@c" "d&e"'),
        ([r"C:\Program Files\python.exe", "-V"], r'C:\"Program Files"\python.exe -V'),
        (["ctxls", "trim", r"C:\$it's\a.txt"], r"ctxls trim 'C:\$it''s\a.txt'"),
        ([r"C:\a b\py.exe", "%PATH%"], r"& 'C:\a b\py.exe' '%PATH%'"),
    ],
)
def test_windows_gets_what_both_shells_read_or_else_powershell(words, line):
    assert windows_command_line(words) == line
