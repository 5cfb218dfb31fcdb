"""Pi."""

from ctxls.agents.agent import Agent
from ctxls.agents.pi.launch import prepare
from ctxls.agents.pi.limit import limit

PI = Agent("pi", "Pi", prepare, resume_options=["--session"], limit=limit, extension_dialect="pi")
