import pytest

from ctxls.core.conversation_name import conversation_name


@pytest.mark.parametrize(
    ("prompt", "gist"),
    [
        ("Mend the gate.", "Mend the gate"),
        ("Please fix the failing tests in the auth module", "Please fix…the auth module"),
        ("Please fix the failing tests in the billing module", "Please fix…billing module"),
        ("Please fix the tests in the billing module. Then lint.", "Please fix…billing module"),
        ("Hello. The build is broken", "Hello. The build is broken"),
        ("Read all of the files in this folder, and then tell…", "Read all of the files in…"),
        ("请" * 40, "请" * 25 + "…"),
        ("", "No prompt yet"),
    ],
)
def test_a_name_is_short_and_keeps_what_tells_prompts_apart(prompt, gist):
    assert conversation_name(prompt, "k3f9a2") == f"{gist} (k3f9a2)"
