"""The rules about providers, and the words that their fixes leave."""

from ctxls.core.findings import Rule, Severity
from ctxls.dialects.providers.rules import FAULT_RULES

PROVIDER_REFUSED = Rule(
    "provider-refused",
    Severity.ERROR,
    "The provider refused the last request. This shows its own message, at the turn that it names "
    "or else at the likeliest. It clears when a request succeeds.",
    remedy="Mend the part; drop it; turn its exchange into plain text; turn the whole history into "
    "plain text. Each time that the refusal comes back, the next of these is offered.",
)
RULES = (*FAULT_RULES.values(), PROVIDER_REFUSED)

INTERRUPTED = "[The call was interrupted, and gave no result.]"
IMAGE_REMOVED = "[An image was removed here.]"
GO_ON = "Go on."
