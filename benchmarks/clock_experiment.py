"""The published experiment: the submarine hunt at full speed, while nodes join and leave.

Method: naval nodes play at rate max, each in a process of its own, with the tardiness limit at 0.2. The run has
five equal phases, of 10, 50, 120, 50 and 10 units. As in the original, it starts with one node of 10 units, a
second and a third join and then leave, and none has over 40. So to reach the original's 120, the node of 10
gives way to one of 40 for the middle phase; each of the two leaves once the other has joined. Ships that sink
or arrive are replaced, so the load stays level. States are recorded once a simulated day, and every event is
kept. The status is read four times a second.

`max_lag` is `unbounded`, as the original had no lag bound. The default bound is tight among hostile ships, and
would stop the clock before a backlog could form, whatever the controller did. With none, only the controller
holds the clock back, and a measure is late only when a node's own probe finds it so, under either controller.

`--full` takes the original's 25 minutes, in which about 8% of its measures were over the limit. Play each
controller by itself with `--samples FILE`, then draw them together with `--read FILE FILE --plot PICTURE`.
To compare releases, run it with each one's Python in turn, for the same `--seconds`.
"""

import argparse
import json
import math
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
from clock_rig import Status, late_share, playing, worst_late_share

SHORT_S, FULL_S = 50.0, 1500.0
LIMIT, PUBLISHED_LATE_SHARE = 0.2, 0.08
TARGET_LATE_SHARES = {"predictive": 0.02, "heuristic": 0.04}
SAMPLE_EVERY_S, PLOTTED_MEANS = 0.25, 150
UNITS = {"first": 10, "second": 40, "third": 40, "first-full": 40, "first-again": 10}
PHASES = (
    ("first",),
    ("first", "second"),
    ("first-full", "second", "third"),
    ("first-again", "second"),
    ("first-again",),
)
KEPT = ("elapsed_s", "sim_time", "rate", "mt", "measures", "measures_over_limit")


def fleet(size: int) -> dict[str, Any]:
    warships = {"count": size // 5, "replace_after": "30m"}
    return {"merchants": {"count": size * 3 // 5}, "escorts": warships, "submarines": warships}


def running(status: Status) -> set[str]:
    return {each["name"] for each in status["federates"] if each["state"] == "running"}


def play(seconds: float, controller: str) -> dict[str, Any]:
    scenario = {
        "rate": 1,
        "controller": controller,
        "tardiness_limit": LIMIT,
        "max_lag": "unbounded",
        "area": [-6, 48.5, -2, 50.3],
        "sides": {"blue": {"enemies": ["red"]}, "red": {}, "neutral": {}},
    }
    samples: list[Status] = []
    status: Status = {}
    with playing(scenario) as rig:
        nodes = {name: rig.join("naval", name, fleet(UNITS[name])) for name in PHASES[0]}
        rig.director.resume()
        while not running(first := rig.director.status()):
            if any(node.poll() is not None for node in nodes.values()):
                raise RuntimeError("The first node could not join.")
            time.sleep(SAMPLE_EVERY_S)
        rig.director.set_rate(math.inf)
        for status in rig.watch(seconds, SAMPLE_EVERY_S):
            phase = min(int(status["elapsed_s"] / seconds * len(PHASES)), len(PHASES) - 1)
            samples.append(
                {key: status[key] for key in KEPT}
                | {"units": sum(UNITS[name] for name in running(status)), "phase": phase}
            )
            if dead := [name for name, node in nodes.items() if node.poll() is not None]:
                raise RuntimeError(f"{', '.join(dead)} failed, so the load is not that of the experiment.")
            for name in PHASES[phase] - nodes.keys():
                nodes[name] = rig.join("naval", name, fleet(UNITS[name]))
            if running(status).issuperset(PHASES[phase]):  # A node gives way only once its successor plays.
                for name in nodes.keys() - PHASES[phase]:
                    nodes.pop(name).terminate()
    return {"controller": controller, "worst_late_share": worst_late_share(first, status), "samples": samples}


def phases(samples: list[Status]) -> list[list[Status]]:
    """Each phase ends on the first sample of the next, so that no measure falls between two."""
    starts = [at for at in range(len(samples)) if not at or samples[at]["phase"] != samples[at - 1]["phase"]]
    return [samples[start : end + 1] for start, end in zip(starts, [*starts[1:], len(samples)], strict=True)]


def units(phase: list[Status]) -> int:
    return statistics.mode(each["units"] for each in phase)


def speed(samples: list[Status]) -> float:
    first, last = samples[0], samples[-1]
    return (last["sim_time"] - first["sim_time"]) / max(1e-9, last["elapsed_s"] - first["elapsed_s"])


def report(run: dict[str, Any]) -> None:
    samples = run["samples"]
    for phase in phases(samples):
        print(
            f"from {phase[0]['elapsed_s']:6.0f} s  {units(phase):3} units  {speed(phase):8,.0f}×  "
            f"{late_share(phase[0], phase[-1]):5.1%} late"
        )
    target = TARGET_LATE_SHARES.get(run["controller"])
    print(
        f"{run['controller']}: {late_share(samples[0], samples[-1]):.2%} of {samples[-1]['measures']:,} measures "
        f"late ({f'target: at most {target:.0%}; ' if target else ''}the original: {PUBLISHED_LATE_SHARE:.0%}); "
        f"worst federate {run['worst_late_share']:.2%}; "
        f"{samples[-1]['sim_time'] / 86_400:.1f} simulated days at {speed(samples):,.0f}×"
    )


def plot(runs: list[dict[str, Any]], path: Path) -> None:
    """Draw all the runs' rates together, and under them each one's tardiness."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, StrMethodFormatter

    from warclock.analysis.plots import PALETTE, STYLE

    typical = [speed(phase) for run in runs for phase in phases(run["samples"])]
    top = 3 * LIMIT
    with rc_context(STYLE):
        figure = Figure(figsize=(9, 3.4 + 1.4 * len(runs)), layout="constrained")
        above, *panels = figure.subplots(1 + len(runs), sharex=True, height_ratios=(5, *[2] * len(runs)))
        for run, below, colour in zip(runs, panels, PALETTE, strict=False):
            samples = run["samples"]
            minutes = np.array([each["elapsed_s"] / 60 for each in samples])
            mt = np.array([each["mt"] for each in samples])
            reach = max(1, len(samples) // PLOTTED_MEANS // 2)
            means = [speed(samples[max(0, at - reach) : at + reach + 1]) for at in range(len(samples))]
            label = f"{run['controller']}, over {2 * reach * SAMPLE_EVERY_S:g} s"
            above.plot(minutes, means, color=colour, linewidth=1.3, label=label)
            below.scatter(
                minutes, mt.clip(max=top), s=4, color=colour, alpha=0.6, linewidths=0, clip_on=False
            )
            below.axhline(LIMIT, color=PALETTE[4], linewidth=0.9, linestyle="--")
            below.set_yticks(
                [0, LIMIT, 2 * LIMIT, top], ["0", f"limit {LIMIT}", f"{2 * LIMIT:g}", f"{top:.1f}+"]
            )
            below.set(ylim=(0, top * 1.04), xlim=(0, minutes[-1]), ylabel="Worst tardiness")
            below.set_title(
                f"{run['controller']}: {late_share(samples[0], samples[-1]):.1%} of measures were over the limit "
                f"(the original: about {PUBLISHED_LATE_SHARE:.0%})"
            )
        panels[-1].set(xlabel="Wall time (minutes)")
        above.legend(loc="lower left")
        low, high = max(1, min(typical)) / 3, max(typical) * 3
        above.set(yscale="log", ylim=(low, high), ylabel="Rate achieved (× real time)")
        above.set(title="The submarine hunt at full speed")
        above.set_yticks([t for power in range(7) for k in (1, 2, 5) if low <= (t := k * 10**power) <= high])
        above.yaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
        for index, phase in enumerate(phases(runs[0]["samples"])):
            start, end = phase[0]["elapsed_s"] / 60, phase[-1]["elapsed_s"] / 60
            label = f"{units(phase)} units"
            above.text((start + end) / 2, 0.92, label, ha="center", transform=above.get_xaxis_transform())
            for axes in (above, *panels) if index % 2 else ():
                axes.axvspan(start, end, color=PALETTE[7], alpha=0.09, linewidth=0)
        figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=SHORT_S, help="how long to play")
    parser.add_argument(
        "--full", dest="seconds", action="store_const", const=FULL_S, help="play for 25 minutes"
    )
    parser.add_argument("--controller", default="predictive")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--samples", type=Path, metavar="FILE", help="keep the run's samples, as JSON")
    source.add_argument(
        "--read", type=Path, nargs="+", metavar="FILE", help="read samples instead of playing"
    )
    parser.add_argument("--plot", type=Path, metavar="PICTURE", help="draw rate and tardiness")
    options = parser.parse_args()
    for path in filter(None, (options.samples, options.plot)):
        path.parent.mkdir(parents=True, exist_ok=True)
    if options.read:
        runs = [json.loads(path.read_text()) for path in options.read]
    else:
        runs = [play(options.seconds, options.controller)]
        if options.samples:
            options.samples.write_text(json.dumps(runs[0]))
    for run in runs:
        report(run)
    if options.plot:
        plot(runs, options.plot)


if __name__ == "__main__":
    main()
