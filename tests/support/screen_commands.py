"""What a person does in the agents' screens. Each step returns once it is done."""

from itertools import count

from support.agents import asks_for_title_as_json
from support.provider import Call, Reply

REPORT = "The coast was surveyed.\n" + "".join(
    f"Cove {n} has rocks and weed.\n" for n in range(300)
)


class Person:
    cursor: str  # The sign before a prompt, and before the current choice of a list.
    busy_sign = "esc to interrupt"

    def __init__(self, agent, screen, provider):
        self.agent, self.screen, self.provider = agent, screen, provider
        self._numbers = count(1)

    def ask(self, prompt, *steps):
        """`steps` are the model's before its last words. Returns the last request."""
        answer, asked = f"This is answer number {next(self._numbers)}.", []

        def finish(request):
            asked.append(request)
            return Reply(answer, thinking="That will do.")

        self.provider.script(*steps, finish)
        self.submit(prompt)
        self.wait_for(answer)
        return asked[0]

    def submit(self, text):
        self.screen.submit(text)

    def wait_for_title(self):
        requests = self.provider.requests
        self.screen.wait_until(lambda: any(map(asks_for_title_as_json, requests)), "a title")

    def clear(self):
        self.submit("/clear")
        self.screen.wait_while("This is answer")

    def wait_for(self, shown):
        self.screen.wait_for(shown)
        self.screen.wait_while(self.busy_sign)

    def _command(self, command, shown):
        self.submit(command)
        self.wait_for(shown)

    def _choose(self, shown):
        self.screen.press("Enter")
        self.wait_for(shown)

    def _empty_the_input(self, prompt):
        """A rewind puts the prompt back for editing."""
        self.screen.wait_until(lambda: prompt in self._current_line(), "the prompt to come back")
        self._press_until("C-u", lambda: prompt not in self._current_line())

    def _press_until(self, key, condition):
        """A screen that has just been drawn may miss a key. This one must be safe to repeat."""
        self.screen.wait_until(lambda: condition() or self.screen.press(key), f"{key} to work")

    def _current_line(self):
        return self.screen.text.rpartition(self.cursor)[2].partition("\n")[0].strip()


class ClaudeCodeUser(Person):
    cursor = "\u276f"

    def delegate(self, prompt):
        """A sub-agent works in the background, and its report comes as a system message."""
        task = {"description": "Survey", "prompt": "Survey the coast.", "run_in_background": True}
        responder = self.provider.responder

        def respond(request):
            if "x-claude-code-agent-id" in request.headers:
                return REPORT
            is_awaited = "Survey the coast." in request.text and "Cove 299" not in request.text
            waiting = Reply(calls=[self.agent.shell("sleep 1")])
            return responder(request) or (waiting if is_awaited else None)

        self.provider.responder = respond
        last = self.ask(prompt, Reply("Another can do it.", [Call("Agent", task)]))
        self.provider.responder = responder
        return last

    def enter_plan_mode(self):
        self._command("/plan", "plan mode on")

    def switch_model(self):
        self._command("/model claude-sonnet-4-6", "Yes, switch to")
        self._choose("Set model to")

    def fork(self):
        self._command("/branch", "Branched session")

    def compact(self):
        self._command("/compact", "Compacted (")

    def rewind_to_before(self, prompt):
        self._command("/rewind", f"{self.cursor} (current)")
        while prompt not in self._current_line():
            self._move_up()
        self._choose("Restore conversation")
        self.screen.press("Enter")
        self.screen.wait_while("Restore conversation")
        self._empty_the_input(prompt)

    def _move_up(self):
        line = self._current_line()
        self.screen.press("Up")
        self.screen.wait_until(lambda: self._current_line() != line, "the choice to move")


class CodexUser(Person):
    cursor = "\u203a"

    def switch_model(self):
        self._command("/model", "Select Model")
        self._choose("Select Reasoning Level")
        self.screen.press("Enter")
        self.screen.wait_while("test-model default")
        self.screen.wait_while("Select Reasoning Level")

    def fork(self):
        self._command("/fork", "Fork created")

    def compact(self):
        self._command("/compact", "Context compacted")

    def rewind_to_before(self, prompt):
        later_prompts = self.screen.text.rpartition(prompt)[2].count(f"\n{self.cursor} ") - 1
        self.screen.press("Escape")
        self.screen.wait_for("esc again")
        self.screen.press("Escape")
        self.screen.wait_for("Browsing transcript")
        self.screen.press(*["Left"] * later_prompts)
        self._choose("Conversation reverted")
        self._empty_the_input(prompt)


class GeminiCliUser(Person):
    busy_sign = "esc to cancel"

    def submit(self, text):
        self.screen.type(text)
        self._enter_until(self.agent.ready_sign)

    def _enter_until(self, shown):
        """It may ignore an Enter that follows a paste, but takes two quick ones for two prompts."""
        looks = count()

        def is_taken():
            if next(looks) % 50 == 1:
                self.screen.press("Enter")
            return shown in self.screen.text

        self.screen.wait_until(is_taken, repr(shown))

    def save_checkpoint(self):
        self._command("/chat save kept", "checkpoint saved")

    def resume_checkpoint(self):
        """Its commands load late. Until it can complete one, it would send it to the model."""
        self.screen.type("/chat resume k")
        self.screen.wait_for("kept")
        self._enter_until("This is answer")

    def quit(self):
        self._press_until("C-d", lambda: "To resume this session" in self.screen.text)
        assert self.screen.wait_for_exit() == 0


def person_at(agent, screen, provider):
    kinds = {"claude": ClaudeCodeUser, "codex": CodexUser, "gemini": GeminiCliUser}
    return kinds[agent.name](agent, screen, provider)
