"""Starts an agent so that its requests pass through the gateway, and changes none of its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ctxls.core.errors import CtxlsError

_NETWORK_VARIABLES = {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS"}


class UnservableError(CtxlsError):
    """The agent is set up in a way that would take its requests round the gateway."""


class Routes(Protocol):
    """The part of a gateway that an agent is pointed at."""

    @property
    def extension_url(self) -> str: ...

    def route(self, upstream: str, /) -> str:
        """The base URL that leads to `upstream`."""

    def let_extension_add_routes(self) -> None: ...


@dataclass(frozen=True)
class Invocation:
    """The agent as the person would have started it without ctxls."""

    program: str
    arguments: Sequence[str]
    environment: Mapping[str, str]
    directory: Path
    scratch: Path  # A private folder, removed when the agent ends.
    readable: Path | None = None  # The agent may read this folder without asking, and no more.

    @property
    def options(self) -> Sequence[str]:
        """The arguments before `--`. What follows it is a prompt."""
        words = self.arguments
        return words[: words.index("--")] if "--" in words else words

    def has_option(self, *names: str) -> bool:
        return any(word.partition("=")[0] in names for word in self.options)

    def values_of(self, *names: str) -> list[str]:
        """For `--name VALUE`, `--name=VALUE`, `-n VALUE` and `-nVALUE`, in order."""
        values = []
        words = iter(self.options)
        for word in words:
            name, equals, value = word.partition("=")
            if name in names:
                values.append(value if equals else next(words, ""))
            elif word[:2] in names:
                values.append(word[2:])
        return values

    def with_options(self, *added: str) -> list[str]:
        """They come last, since the last of two equal options wins."""
        return [*self.options, *added, *self.arguments[len(self.options) :]]

    def folder(self, variable: str, name_in_home: str) -> Path:
        return Path(self.environment.get(variable) or Path.home() / name_in_home)


@dataclass(frozen=True)
class Launch:
    arguments: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)  # Added to the environment.


def network_variables(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.upper() in _NETWORK_VARIABLES}


def loopback_exemption(environment: Mapping[str, str]) -> dict[str, str]:
    """Keeps the agent from asking a proxy for the gateway. The gateway uses that proxy itself."""
    exempt = {}
    for name in ("NO_PROXY", "no_proxy"):
        hosts = environment.get(name) or environment.get(name.swapcase())
        exempt[name] = hosts if hosts == "*" else ",".join(filter(None, (hosts, "127.0.0.1")))
    return exempt
