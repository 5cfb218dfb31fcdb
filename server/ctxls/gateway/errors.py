"""Why a request is answered by the gateway and not by the provider."""

from ctxls.core.errors import CtxlsError


class RequestRefusedError(CtxlsError):
    """Agents show the message of a 400 and stop, whereas they retry most other statuses."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
