"""Finds what a provider would refuse among all the calls, or all the images, of a request."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from ctxls.core.pictures import Picture
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.provider import Provider

_LARGEST_USUAL_WINDOW = 200_000


class MeasuredImage(Protocol):
    @property
    def picture(self) -> Picture | None: ...

    @property
    def is_readable(self) -> bool: ...

    @property
    def base64_length(self) -> int: ...


def bad_call_ids(ids: Sequence[str], provider: Provider) -> Iterator[int]:
    """The index of each that is malformed, or that an earlier call has."""
    form = provider.limits.call_id_form
    # This runs at every keystroke, so the usual case is settled without a loop.
    are_good = len({"", *ids}) == len(ids) + 1 and form.fullmatch("".join(["_", *ids]))
    if are_good or FaultKind.DUPLICATE_CALL_ID not in provider.faults:
        return
    taken = set()
    for index, call_id in enumerate(ids):
        if call_id in taken or not form.fullmatch(call_id):
            yield index
        taken.add(call_id)


def image_faults(
    images: Sequence[MeasuredImage], provider: Provider, window: int | None, request_bytes: int
) -> Iterator[tuple[int, FaultKind]]:
    """By index. Where the request is too large, the oldest images are the ones too many."""
    limits = provider.limits
    is_many = len(images) > limits.many_images
    longest_side = limits.image_side_among_many if is_many else limits.image_side
    is_large_window = (window or 0) > _LARGEST_USUAL_WINDOW
    excess = len(images) - (limits.images_in_large_window if is_large_window else limits.images)
    excess_bytes = request_bytes - limits.request_bytes
    for index, image in enumerate(images):
        is_too_wide = image.picture is not None and image.picture.longest_side > longest_side
        if not image.is_readable:
            yield index, FaultKind.UNREADABLE_IMAGE
        elif is_too_wide or image.base64_length > limits.image_base64:
            yield index, FaultKind.OVERSIZED_IMAGE
        elif excess > 0 or excess_bytes > 0:
            yield index, FaultKind.OVERSIZED_REQUEST
        else:
            continue
        excess, excess_bytes = excess - 1, excess_bytes - image.base64_length
