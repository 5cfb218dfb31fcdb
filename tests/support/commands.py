"""Runs the command line."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import pytest

from ctxls.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def ctxls(*arguments, input=""):
    """In this process, which spares each call the interpreter's start."""
    out, err, stdin = (
        io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (b"", b"", input.encode())
    )
    with (
        mock.patch.multiple(sys, argv=["ctxls", *map(str, arguments)], stdin=stdin),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    ran = Ran(ended.value.code or 0, *(each.detach().getvalue().decode() for each in (out, err)))
    assert "ctxls has a bug" not in ran.err, ran.err
    return ran


def ctxls_process(*arguments, stdout=subprocess.PIPE, **options):
    command = [sys.executable, "-m", "ctxls", *map(str, arguments)]
    ended = subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=300, **options
    )
    return Ran(ended.returncode, ended.stdout, ended.stderr)


def checked(path, *options):
    (file,) = ctxls("check", path, "--format", "json", *options).json["files"]
    return file


def rules_in(path, *options):
    return [finding["rule"] for finding in checked(path, *options)["findings"]]


def shown_texts(path, *options):
    messages = ctxls("show", path, "--format", "json", *options).json["messages"]
    return [text for message in messages for text in message["texts"]]


def state_of(path):
    return ctxls("log", path, "--format", "json").json["state"]
