"""The fields of a request in a form: their shapes, the rows of alternatives, and the ticks beside Zones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from tpuyard.models.fields import googles_type
from tpuyard.models.request import LIST_FIELDS, MAP_FIELDS, SCRIPT_FIELDS, TpuRequest
from web.pages.choices import Choices, suggested
from web.pages.forms import Form
from web.pages.shapes import DOCUMENT, LABELS, PAIRS, SCRIPT, WORDS

MOST_ALTERNATIVES = 16
SHAPES = {
    **dict.fromkeys(LIST_FIELDS, WORDS),
    **dict.fromkeys(MAP_FIELDS, PAIRS),
    **dict.fromkeys(SCRIPT_FIELDS, SCRIPT),
    **{f"alternatives.{row}.zones": WORDS for row in range(MOST_ALTERNATIVES)},
    "labels": LABELS,
    "node": DOCUMENT,
    "alternatives": DOCUMENT,
}
BUILT_IN = {name: field.default for name, field in TpuRequest.model_fields.items() if not field.is_required()}


class RequestForm(Form):
    """Has a row of fields for each alternative: `alternatives.0.zones`, and so on."""

    def __init__(self, initial: Mapping[str, Any]) -> None:
        rows = {str(row): each for row, each in enumerate(initial.get("alternatives") or [])}
        super().__init__(SHAPES, {name: initial[name] for name in initial if name != "alternatives"})
        if not self.is_typed:
            self.typed.update(list(self.shown(rows, "alternatives.")))
        self.alternatives = self._close_gaps()
        """How many rows are filled in."""

    def pressed(self, kind: str) -> Iterator[str]:
        """The values of the preview buttons of that kind, such as `type=v6e-8`, that were pressed."""
        for button in self.typed.getlist("preview"):
            if button.startswith(f"{kind}="):
                yield button.partition("=")[2]

    def whole(self, fields: dict[str, Any]) -> dict[str, Any]:
        """The fields, with the rows as a list. It is empty if they are, so as to outrank a default."""
        rows = fields.get("alternatives", {})
        if "alternatives" in self.typed or not (rows or "alternatives.0.zones" in self.typed):
            return fields
        listed: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, value in rows.items():
            row, _, field = name.partition(".")
            listed[row][field] = value
        return fields | {"alternatives": list(listed.values())}

    def unlisted_types(self, choices: Choices) -> dict[str, str]:
        """The API would pass these on for Google to refuse. In a form they are typing errors."""
        faults = {}
        for row in ["", *(f"alternatives.{row}." for row in range(self.alternatives))]:
            name, zones = f"{row}accelerator_type", WORDS.read(self[f"{row}zones"] or self["zones"])
            if fault := choices.fault_of(googles_type(self[name]), zones):
                faults[name] = fault
        return faults

    def settle_zones(self, choices: Choices, type: str) -> list[str]:
        """Brings Zones up to date with the ticks, and returns it. That field alone says what is asked for.

        Zones that we suggested follow the type, in a preview. Those that the person chose always stay.
        """
        typed, drawn, ticks = (
            WORDS.read(self["zones"].lower()),
            self["_drawn"].split(),
            self.typed.getlist("_tick"),
        )
        kept = [zone for zone in typed if zone in ticks or zone not in drawn]
        zones = [*self.pressed("first")][::-1] + kept + [zone for zone in ticks if zone not in drawn]
        zones, rows = list(dict.fromkeys(zones)), choices.zones(type)
        ours, hardware = zones == self["_suggested"].split(), f"{choices.project} {choices.model} {type}"
        if ours and rows and not self.sent and hardware != self["_hardware"]:
            zones = suggested(rows)
        if zones != list(dict.fromkeys(typed)):  # else it stays as typed, perhaps with a comma at its end
            self.typed["zones"] = WORDS.show(zones)
        self.hidden |= {
            "_drawn": " ".join(row.zone for row in rows if row.zone in zones),
            "_suggested": " ".join(zones) if ours else "",
            "_hardware": hardware,
        }
        return zones

    def _close_gaps(self) -> int:
        """Drops the rows that were emptied or removed, so that an error's index is its row's."""
        removed, filled = set(self.pressed("remove")), 0
        for row in range(MOST_ALTERNATIVES):
            prefix = f"alternatives.{row}."
            texts = {name.removeprefix(prefix): self[name] for name in self.typed if name.startswith(prefix)}
            for field in texts:
                self.typed[prefix + field] = ""
            if str(row) not in removed and any(text.strip() for text in texts.values()):
                for field, text in texts.items():
                    self.typed[f"alternatives.{filled}.{field}"] = text
                filled += 1
        return filled
