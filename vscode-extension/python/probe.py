"""Describes this interpreter, or fails with a reason if the bundled packages do not suit it."""

import json
import sys
from importlib import import_module
from pathlib import Path

version = ".".join(map(str, sys.version_info[:3]))
sys.path.insert(0, str(Path(__file__).with_name("packages")))
try:
    import_module("pydantic_core")
except (ImportError, SyntaxError):
    sys.exit("the bundled packages were not built for this Python, which is " + version)
print(json.dumps({"executable": sys.executable, "version": version}))
