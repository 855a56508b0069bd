"""Directs a running game from a program: what `ctl` and the console use."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self, cast

import numpy as np

from ..bus.keys import Access
from ..bus.link import GameOverError, Link
from ..bus.requests import Requests
from ..bus.space import Item
from ..bus.templates import encode_template
from ..bus.wire import DEFAULT_HUB
from ..common.times import to_s
from ..model.displays import Overlay, Panel
from ..model.events import Event
from ..model.fields import PlainMap
from ..model.game import Game, Layers, decode_game, decode_layers
from ..model.interactions import Interaction
from ..model.messages.from_hub import CheckpointTaken, End, Kept, Rewound, Seen, Sight
from ..model.messages.status import Status
from ..model.messages.to_hub import encode_message
from ..model.picture import Entities, Picture, Places, int32s
from ..model.unit_summary import UnitSummary, list_units
from .umpire import Umpire

__all__ = ["Director"]

_RENEW_IDLE_AFTER_S = 300.0  # The hub forgets a session that is silent for twice this.
_SETTLE_WITHIN_S = 3.0
_REJOIN_WITHIN_S = 60.0


class Look(NamedTuple):
    time: float
    entities: Entities
    events: list[Event]  # since the last look
    displays: dict[tuple[str, str], Panel | Overlay]  # by federate and title
    layers: Layers
    layers_version: int
    run: int | None = 0  # its number in the store; None while the hub plays its record again


def _take_entities(picture: Picture, news: Sight) -> None:
    picture.remove(np.setdiff1d(picture.present(), int32s(news["slots"])).tolist())
    picture.remove(news["described"][0])
    picture.describe(*news["described"])
    picture.move(Places(news["slots"]), news["frame"], np.frombuffer(news["times"], "<i8"))


class Director(Umpire):
    """Each call waits for the hub. A refusal raises `UserError`; a dead link or ended game, `GameError`."""

    def __init__(
        self,
        hub: str | os.PathLike[str] | Access = DEFAULT_HUB,
        address: str | None = None,
        patience_s: float = 10.0,
    ) -> None:
        self._access, self._patience_s = Access.find(hub, address), patience_s
        self._connect()
        self._start_looking()

    def _start_looking(self) -> None:
        self._picture = Picture()
        self._has_had_last_look = False
        self._seen: Seen = {"events": 0, "descriptions": 0, "displays": 0, "layers": -1, "run": -1}
        self._displays: dict[tuple[str, str], Panel | Overlay] = {}
        self._layers: Layers = {}

    def _connect(self) -> None:
        self._link = Link(self._access, {"role": "director"}, self._patience_s)
        self._requests = Requests(self._link, lambda _: None)
        self._used_s = time.monotonic()

    def _ask(self, command: str, **fields: Any) -> Any:
        if time.monotonic() - self._used_s > _RENEW_IDLE_AFTER_S:
            self._link.abandon()
            self._connect()
        self._used_s = time.monotonic()
        return self._requests.ask(command, **fields)

    def _chances(self, wait_s: float) -> Iterator[None]:
        began_s = time.monotonic()
        yield
        while (waited_s := time.monotonic() - began_s) < wait_s:
            time.sleep(min(0.005 + waited_s / 4, 0.25))
            yield

    def units(self) -> list[UnitSummary]:
        """Return every entity but munitions, by side and id."""
        return list_units(self.entities())

    def entities(self) -> Entities:
        """Return them all, and leave what `look` has seen as it is."""
        news: Sight = self._ask("look", events=2**62, displays=2**62)
        picture = Picture()
        _take_entities(picture, news)
        return picture.visible(news["time"])

    def scenario(self) -> PlainMap:
        """Return the scenario as it was written, less its forces."""
        return self._ask("scenario")

    def kept(self) -> Kept:
        """Return what the hub keeps of units that their entities do not show."""
        return self._ask("kept")

    def status(self) -> Status:
        status = self._ask("status")
        return status | {"federates": list(status["federates"]), "tempo": list(status["tempo"])}

    def set_rate(self, rate: float) -> None:
        """Ask for a rate. ``math.inf`` is as fast as the federates allow."""
        self._ask("rate", rate=None if rate == math.inf else rate)

    def pause(self) -> None:
        """Stop the clock, and wait a moment for the time already granted to be played."""
        self._ask("pause")
        give_up_s = time.monotonic() + _SETTLE_WITHIN_S
        while time.monotonic() < give_up_s:
            status = self.status()
            running = [each for each in status["federates"] if each["state"] == "running"]
            if not status["pausing"] and all(each["sim_time"] >= status["sim_time"] for each in running):
                return
            time.sleep(0.02)

    def resume(self) -> None:
        self._ask("resume")

    def run_until(self, seconds: float) -> None:
        """Run, and pause at that simulated time."""
        self._ask("until", time=seconds)

    def set_tempo(self, rules: list[PlainMap]) -> None:
        """Replace the tempo rules, which are written as in a scenario."""
        self._ask("tempo", rules=rules)

    def set_audience(self, sides: Iterable[str]) -> None:
        """Say whose players can see the clock, so that its rate tells them nothing."""
        self._ask("audience", sides=list(sides))

    def drop(self, name: str) -> None:
        self._ask("drop", name=name)

    def stop(self) -> None:
        self._ask("stop")

    def rewind(self, seconds: float, on_status: Callable[[Status], None] = lambda _: None) -> Rewound:
        """Take the game back to that time, paused, as a new run. Return once its federates are there too.

        ``differs`` names those whose steps came out otherwise when they were done again.
        """
        rewound: Rewound = self._ask("rewind", time=seconds)
        last, give_up_s = None, math.inf
        while time.monotonic() < give_up_s:
            on_status(status := self.status())
            rewound["differs"] = list(status["differs"])
            states = {each["state"] for each in status["federates"]}
            if status["run"] is not None and status["paused"] and not states & {"awaited", "joining"}:
                break
            if status["holding"] != last:  # It may be waiting for someone who has to be started by hand.
                last, give_up_s = status["holding"], time.monotonic() + _REJOIN_WITHIN_S
            time.sleep(0.05)
        return rewound

    def checkpoint(self) -> CheckpointTaken:
        """Save the game. Return its ``sim_time``, and the federates ``not_saved`` because they cannot be."""
        return self._ask("checkpoint")

    def send(self, to: str | Iterable[str] | None, body: Any, kind: str = "message") -> list[str]:
        """Send to federates, entities' owners or sides. None is everyone. Return the federates that get it."""
        recipients = None if to is None else (to,) if isinstance(to, str) else tuple(to)
        return list(self._ask("send", message=encode_message(recipients, body, kind))["to"])

    def emit(self, interaction: Interaction) -> str | None:
        """Return the id that the hub gives an order, without waiting for its answer."""
        return self._send(interaction)["id"]

    @property
    def end(self) -> End | None:
        """How the game ended, with its ``scores``, once a call has found that it has."""
        return cast(End | None, self._requests.end)

    def tuples(self, template: Item | None = None, limit: int = 100) -> tuple[int, list[Item]]:
        """Return how many tuples match, and the oldest of them."""
        total, items = self._ask("browse", template=template and encode_template(template), most=limit)
        return total, list(items)

    def game(self) -> Game:
        return decode_game(self._ask("game"))

    def look(self) -> Look:
        """Return the true state of the game. Only what has changed since the last look is described again."""
        try:
            news: Sight = self._ask("look", **self._seen)
        except GameOverError:
            if self._has_had_last_look or not self._requests.end or "look" not in self._requests.end:
                raise
            news, self._has_had_last_look = self._requests.end["look"], True
        picture = self._picture
        self._seen = news["seen"]
        _take_entities(picture, news)
        self._displays = {
            (source, title): (Panel if kind == "panel" else Overlay)(**fields)
            if fields
            else self._displays[source, title]
            for source, title, kind, fields in news["displays"]
        }
        if news["layers"] is not None:
            self._layers = decode_layers(news["layers"])
        events = [Event(*fields) for fields in news["events"]]
        entities = picture.visible(news["time"])
        run = None if self._seen["run"] < 0 else self._seen["run"]
        return Look(
            to_s(news["time"]), entities, events, self._displays, self._layers, self._seen["layers"], run
        )

    def close(self) -> None:
        self._link.close()

    def abandon(self) -> None:
        """Hang up without waiting to say goodbye."""
        self._link.abandon()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
