"""Pi."""

from ctxls.agents.agent import Agent
from ctxls.agents.pi.launch import prepare

PI = Agent("pi", "Pi", prepare, resume_options=["--session"], extension_dialect="pi")
