"""Prints the provider's URL, and serves until standard input ends."""

import argparse
import sys

from .control import ControlledHandler, UncheckedHandler
from .server import Provider

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--unchecked", action="store_true", help="stream 'Done.' to any request")
options = parser.parse_args()
handler = UncheckedHandler if options.unchecked else ControlledHandler
with Provider(port=options.port, handler=handler) as provider:
    print(provider.url, flush=True)
    sys.stdin.read()
