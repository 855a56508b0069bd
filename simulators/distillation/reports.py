"""Shows the battle to the game: where its units are, what befalls them, and the figures."""

import numpy as np

from ...federate import Cause, Step
from . import layout
from .layout import Table
from .roster import Roster
from .unit_types import DOMAIN_OF, FASTEST_M_PER_S, HIGHEST_M


class Reports:
    def __init__(self, roster: Roster) -> None:
        self._roster, self._battle = roster, roster.battle
        self._media = b""  # Those last shown, with their agents.
        self._scores: dict[str, float] = {}

    def move(self) -> None:
        """An agent that has just been killed keeps its health, for `harm` to take."""
        roster, world = self._roster, self._battle.world
        rows = np.flatnonzero(roster.unit_rows != layout.NOBODY)
        agents, unit_rows = self._battle.agents.take(rows), roster.unit_rows[rows]
        families = world.kit.families
        speed = np.hypot(agents["vx"], agents["vy"])
        lives = agents["health"] > 0
        east, north = (np.where(speed > 0, agents[f"v{axis}"], agents[f"facing_{axis}"]) for axis in "xy")
        lon, lat = world.field.to_lon_lat(agents["x"], agents["y"])
        alt_m = (agents["z"] - families["height"][agents["family"]]) * world.field.metres_per_unit
        roster.units.move(
            unit_rows,
            lon=lon,
            lat=lat,
            alt_m=np.minimum(alt_m, HIGHEST_M),
            heading_deg=world.field.heading_deg(east, north, lon, lat),
            speed_m_per_s=np.minimum(speed * world.m_per_s, FASTEST_M_PER_S),
        )
        roster.units.move(
            unit_rows[lives], health=(agents["health"] / families["health"][agents["family"]])[lives]
        )
        self.show_media()

    def show_media(self) -> None:
        """Put each amphibian in the domain where it is."""
        roster, agents, families = self._roster, self._battle.agents, self._battle.kit.families
        swims = (families["land_speed"] >= 0) & (families["water_speed"] >= 0)
        rows = np.flatnonzero(roster.unit_rows != layout.NOBODY)
        amphibians = rows[swims[agents["family"][rows]]]
        media = agents["medium"][amphibians]
        if media.tobytes() != self._media or roster.has_changed:
            self._media = media.tobytes()
            for row, medium in zip(amphibians.tolist(), media.tolist(), strict=True):
                roster.unit_at(row).domain = DOMAIN_OF[medium]

    def stock(self, rows: Table) -> None:
        """Show how many rounds some agents have left."""
        rounds = self._battle.knowledge.arms["rounds"]
        for row in rows[(rounds[rows] < np.inf).any(axis=1)].tolist():
            unit = self._roster.unit_at(row)
            for name, left in zip(unit.type.weapons, rounds[row].tolist(), strict=False):
                if left < np.inf:
                    unit.stores[name] = int(left)

    def harm(self, events: Table, causes: dict[int, Cause]) -> None:
        """Tell of each death, of an agent's first damage, and of each further quarter of its health."""
        battle = self._battle
        hits = events.compress((events["kind"] == layout.HIT) & (events["agent"] < battle.fighters))
        hurt, rows = np.unique(hits["agent"], return_inverse=True)
        agents = battle.agents.take(hurt)
        full = battle.kit.families["health"][agents["family"]]
        share, lost = agents["health"] / full, np.bincount(rows, hits["damage"]) / full
        told = (share > 0) & (np.floor(4 * share + 1e-9) < np.floor(4 * (share + lost) + 1e-9))
        for unit in map(self._roster.unit_at, hurt[told].tolist()):
            unit.log("damaged", f"{unit.name} is damaged, to {unit.health:.0%}", health=unit.health)
        for agent, cause in causes.items():
            self._roster.unit_at(agent).hurt(1.0, None, **cause)

    def news(self, step: Step, events: Table) -> None:
        """Log what befalls objectives and missions."""
        roster, world = self._roster, self._battle.world
        notable = events.compress(events["kind"] > layout.OBJECTIVE_HIT)
        fields = ["kind", "agent", "by_team", "objective", "x", "y"]
        for kind, agent, by_team, objective, x, y in notable[fields].tolist():
            lon, lat = map(float, world.field.to_lon_lat(x, y))
            place = world.field.objectives[objective] if objective >= 0 else None
            if kind == layout.OBJECTIVE_DESTROYED and place:
                attacker = world.teams[by_team] if by_team >= 0 else None
                for side in dict.fromkeys(each for each in (attacker, place.team) if each):
                    step.log("objective_destroyed", f"{place.name} is destroyed", side=side, lon=lon, lat=lat)
                continue
            id, (family, team) = roster.ids[agent], self._battle.agents[["family", "team"]][agent].tolist()
            name = roster.units[id].name if id in roster.units else id
            if place:
                text = f"{name} has entered {place.name}"
            else:
                text = f"{world.family_names[family]} has completed its mission"
            step.log(layout.EVENT_KINDS[kind], text, side=world.teams[team], entity=id, lon=lon, lat=lat)

    def scores(self, step: Step) -> None:
        scores = {f"{team}_alive": left for team, left in self._battle.alive.items()}
        scores |= {f"{team}_health": round(health, 3) for team, health in self._battle.health.items()}
        if scores != self._scores:
            step.score(**scores)
            self._scores = scores
