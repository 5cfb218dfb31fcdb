"""The rules about providers, and the words that their fixes leave."""

from ctxls.core.findings import Rule, Severity
from ctxls.dialects.providers.rules import FAULT_RULES

PROVIDER_REFUSED = Rule(
    "provider-refused",
    Severity.ERROR,
    "The provider refused the last request that went through the gateway. This shows its own "
    "message, at the turn that it names. It clears when a request succeeds.",
    remedy="Drop the part that it names, delete that exchange, or fit the context to the budget.",
)
RULES = (*FAULT_RULES.values(), PROVIDER_REFUSED)

INTERRUPTED = "[The call was interrupted, and gave no result.]"
IMAGE_REMOVED = "[An image was removed here.]"
GO_ON = "Go on."
