"""Makes room for many requests in flight, each of which holds two sockets."""

import sys

# macOS refuses more, whatever its hard limit says.
_WANTED = 10_240


def raise_open_file_limit() -> None:
    """The usual soft limit is 256 on macOS, and 1,024 on Linux."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = _WANTED if hard == resource.RLIM_INFINITY else min(hard, _WANTED)
        if soft != resource.RLIM_INFINITY and soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
