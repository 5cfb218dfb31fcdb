#!/usr/bin/env python -I
"""Stands for an agent that npm installed: prints its arguments."""

import json
import sys

print(json.dumps(sys.argv[1:]))
sys.exit(7)
