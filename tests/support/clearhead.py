"""A scripted stand-in for Clearhead. It judges a file by its own code, not by ours."""

import json
import tempfile
import uuid
from itertools import count
from pathlib import Path

from ctxls.formats.structured import render
from support.files import publish, read

RECEIPT = "Context edit accepted. The context_edit step is complete."


class Clearhead:
    def __init__(self, *units):
        self.path = Path(tempfile.mkdtemp(prefix="clearhead-")) / "CONTEXT.json"
        self._clock, self._staged_call = count(), None
        self._start_unedited(units)

    @property
    def texts(self):
        """What the model gets."""
        messages = (message for unit in self._units for message in unit)
        return [text for message in messages for text in render.slots(message).values()]

    def boundary(self, *new_units):
        call, self._staged_call = self._staged_call, None
        new_units = self._stamped([*filter(None, [call]), *new_units])
        self._unedited += new_units
        try:
            units = self._edited_units(json.loads(read(self.path)))
        except (AssertionError, LookupError, ValueError, OSError):
            self._start_generation(self._unedited)
            return "rejected"
        if units == self._units:
            self._units += new_units
            self._publish()
            return "unchanged"
        if call:
            units = [unit for unit in units if unit[0].get("customType") != "receipt"]
            new_units[0] = [{"role": "custom", "customType": "receipt", "content": RECEIPT}]
        self._start_generation([*units, *new_units])
        return "accepted"

    def stage(self, old, new):
        """Only what `context_edit` does to the file."""
        publish(self.path, read(self.path).replace(old, new))

    def context_edit(self, change):
        """The model's reply is that call alone. `change` alters the document's list of units."""
        document = json.loads(self._published)
        assert document == json.loads(read(self.path)), "file edit pending"
        change(document["units"])
        publish(self.path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")
        name = {"id": f"call_{next(self._clock)}", "name": "context_edit"}
        result = {"role": "toolResult", "toolCallId": name["id"], "toolName": "context_edit"}
        self._staged_call = [
            {"role": "assistant", "content": [{"type": "toolCall", "arguments": {}, **name}]},
            result | {"content": [{"type": "text", "text": "Staged."}]},
        ]

    def compact(self, *units):
        self._start_unedited(units)

    def _start_unedited(self, units):
        self._unedited = self._stamped(units)
        self._start_generation(self._unedited)

    def _stamped(self, units):
        """The file does not show a message's time, by which the host tells equal units apart."""
        return [[each | {"timestamp": next(self._clock)} for each in unit] for unit in units]

    def _start_generation(self, units):
        self._generation, self._units, self._counts = str(uuid.uuid4()), list(units), []
        self._publish()

    def _publish(self):
        self._counts.append(len(self._units))
        self._published = render.publish(self._units, self._generation, len(self._counts))
        publish(self.path, self._published)

    def _edited_units(self, candidate):
        assert candidate["generation"] == self._generation
        assert 1 <= candidate["revision"] <= len(self._counts)
        assert candidate["units"]
        listed = [unit["id"] for unit in candidate["units"]]
        assert len(set(listed)) == len(listed)
        unseen = range(self._counts[candidate["revision"] - 1], len(self._units))
        restored = [self._units[index] for index in unseen if f"u{index}" not in listed]
        return [*map(self._edited_unit, candidate["units"]), *restored]

    def _edited_unit(self, unit):
        if unit["kind"] == "note":
            return [{"role": "custom", "customType": "note", "content": unit["text"]}]
        index = int(unit["id"].removeprefix("u"))
        published = json.loads(self._published)["units"][index]["messages"]
        messages = json.loads(json.dumps(self._units[index]))
        for message, was, now in zip(messages, published, unit["messages"], strict=True):
            assert was | {"texts": now["texts"]} == now
            for old, new in zip(was["texts"], now["texts"], strict=True):
                assert old["slot"] == new["slot"]
                if new["slot"].isdigit():
                    message["content"][int(new["slot"])]["text"] = new["text"]
                else:
                    message[new["slot"]] = new["text"]
        return messages
