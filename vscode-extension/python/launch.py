"""Runs ctxls from the packages beside this file. Under `python -I -S` there are no others."""

import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("packages")))
runpy.run_module("ctxls", run_name="__main__")
