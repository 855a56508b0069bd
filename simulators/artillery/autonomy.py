"""The state machine that runs a battery's scripts, and yields to the commander."""

import math
from dataclasses import dataclass
from typing import Literal

from ...federate import Point, Refusal
from .commands import Commands
from .language.interpreter import Failure, Interpreter, Run, Thread
from .language.program import Library, Variable
from .solutions import MAX_DEEDS, Deed, Memory, Solution

Mode = Literal["Idle", "Execution", "Interaction", "IssueHandling", "End"]


@dataclass
class Issue:
    """A failure, from when it stops the script until the script has got past it."""

    failure: Failure
    cause: str
    attempt: Solution
    wait_left_s: float
    open: bool = True
    remedy_applied: bool = False

    @property
    def kind(self) -> str:
        """Issues are alike when the same check fails, with the same message."""
        return f"{self.failure.check}: {self.failure.message}"

    def note(self, deed: Deed) -> None:
        """Keep what the commander does about it, in case that works."""
        if len(self.attempt.deeds) < MAX_DEEDS:
            self.attempt.deeds.append(deed)

    def __str__(self) -> str:
        return self.failure.message + (f" ({self.cause})" if self.cause else "")


@dataclass
class Control:
    mode: Mode = "Idle"
    run: Run | None = None
    standing_by: bool = False  # Whether ``run`` is the script for between missions.
    issue: Issue | None = None


class Autonomy:
    def __init__(self, control: Control, commands: Commands, library: Library, memory: Memory) -> None:
        self.control = control
        self.commands = commands
        self.battery, self.env = commands.battery, commands.env
        self.memory = memory
        self.interpreter = Interpreter(library, commands, self._assertion_passed)

    @property
    def running(self) -> bool:
        """Whether a script has begun and not ended, even if it is stopped."""
        return bool(self.control.run and self.control.run.threads)

    @property
    def stopped(self) -> bool:
        return self.control.mode in ("Interaction", "IssueHandling")

    @property
    def issue(self) -> Issue | None:
        """The issue that the script is stopped at."""
        return self.control.issue if self.control.issue and self.control.issue.open else None

    @property
    def remedy(self) -> Solution | None:
        return self.memory.get(self.issue.kind) if self.issue else None

    def begin(self, script: str, standing_by: bool) -> None:
        self.abandon()
        self.control.run, self.control.standing_by = self.interpreter.begin(script), standing_by
        self.control.issue = None
        if self.control.mode != "Interaction":
            self._enter("Execution")

    def abandon(self) -> None:
        """Drop the script. A battery that is stopped stays so, until the commander hands it back."""
        self.commands.cancel(lambda job: not job.by_hand)
        self.control.run = None
        if self.control.issue and not self.stopped:
            self.control.issue = None
        self._enter(self.control.mode if self.stopped else "End")

    def stand_down(self, mission: str) -> None:
        """Give up a mission, if it is the one in hand."""
        if self.battery.assignment and self.battery.assignment.mission == mission:
            self.battery.assignment, self.battery.laid = None, False
            self.abandon()
            # What was ordered by hand for this mission must not fire the next.
            self.commands.cancel(lambda job: job.command in ("Lay", "Fire"))

    def _enter(self, mode: Mode) -> None:
        self.control.mode = mode
        self.env.changed = True

    @property
    def is_working(self) -> bool:
        return bool(self.running or self.battery.jobs or self.battery.moving)

    def next_event_s(self) -> float:
        """Return the soonest that it could have something to tell, if its scripts have run as far as they can."""
        run, issue, now_s = self.control.run, self.issue, self.env.time_s
        if self.battery.is_threatened(self.env):
            return 0.0
        waits_s = []
        if self.control.mode == "IssueHandling" and issue and not issue.failure.fatal:
            waits_s = [issue.wait_left_s]
        elif run and not self.stopped:
            if self.battery.moving and "FullInside" in self.interpreter.conditions_awaited(run):
                return 0.0
            waits_s = [each.wait_left_s for each in run.threads if each.wait_left_s is not None]
        return min(now_s + min(waits_s, default=math.inf), self.commands.next_event_s(self.stopped))

    def advance(self, elapsed_s: float) -> None:
        self.commands.advance(elapsed_s, self.stopped)
        issue = self.issue
        if self.control.mode == "IssueHandling" and issue and not issue.failure.fatal:
            issue.wait_left_s -= elapsed_s
            if issue.wait_left_s <= 0:
                self._go_on_past_warning(issue)
        self._run_scripts(elapsed_s)

    def _run_scripts(self, elapsed_s: float) -> None:
        run = self.control.run
        # A battery that was handed back first finishes what the commander told it to do.
        if self.control.mode != "Execution" or any(job.by_hand for job in self.battery.jobs):
            return
        failure = self.interpreter.advance(run, elapsed_s) if run else None
        self.env.changed |= self.interpreter.moved
        if failure:
            self._raise_issue(failure)
        elif not self.running:
            self.commands.cancel()
            self._enter("End" if run else "Idle")

    def _go_on_past_warning(self, issue: Issue) -> None:
        if self.control.run:
            self.interpreter.skip(self.control.run.threads[issue.failure.thread])
        self.control.issue = None
        self._enter("Execution")

    def _raise_issue(self, failure: Failure) -> None:
        before = self.control.issue
        attempt = Solution(self.battery.at, self._goal(failure))
        issue = Issue(failure, self.battery.trouble, attempt, self.env.settings.warning_wait_s)
        issue.remedy_applied = bool(before and before.kind == issue.kind and before.remedy_applied)
        self.control.issue = issue
        self._enter("IssueHandling")
        self.battery.tell(
            self.env,
            f"{'Stopped' if failure.fatal else 'Warning'}: {issue}, at {failure.file}, line {failure.line}",
            "battery_issue" if failure.fatal else "battery_warning",
            script=failure.file,
            line=failure.line,
            action=failure.action,
        )

    def _goal(self, failure: Failure) -> Point:
        """Return the position that the failed step's command named, or else where the battery is."""
        assert self.control.run
        thread = self.control.run.threads[failure.thread]
        step = self.interpreter.last_command(thread)
        named = [each.key for each in step.arguments if isinstance(each, Variable)] if step else []
        return thread.variables.get(named[0], self.battery.at) if named else self.battery.at

    def _assertion_passed(self, file: str, line: int) -> None:
        issue = self.control.issue
        if issue and (issue.failure.file, issue.failure.line) == (file, line):
            self._solved(issue)

    def _solved(self, issue: Issue) -> None:
        worth_keeping = issue.failure.check and 0 < len(issue.attempt.deeds) < MAX_DEEDS
        if worth_keeping and self.env.settings.remembered != "off":
            self.memory[issue.kind] = issue.attempt
        self.control.issue = None

    def take_control(self, text: str = "Under the commander's control") -> None:
        if self.control.mode != "Interaction":
            self._enter("Interaction")
            text += ". It answers no calls for fire until you hand it back, or order resume"
            self.battery.tell(self.env, text, "battery_control")

    def interrupt_convoy(self) -> None:
        """Call off what the scripts have the convoy doing. Each starts its command again when handed back."""
        tickets = {job.ticket for job in self.battery.jobs if not (job.by_hand or job.is_for_party)}
        self.commands.cancel(lambda job: job.ticket in tickets)
        for thread in self.control.run.threads if self.control.run else ():
            if thread.ticket in tickets:
                thread.ticket = None

    def hand_back(self) -> None:
        """Go on from the same step. If its assertion still fails, its command is first done again."""
        if not self.stopped:
            raise Refusal("it is already running by itself")
        if self.issue and self.running:
            self._thread().may_redo = True
        self._board_for_a_drive()
        self._resume("Handed back")

    def retry(self) -> None:
        thread = self._thread()
        self._drop_job(thread.ticket)
        self.interpreter.redo(thread)
        self._resume("Trying the step again")

    def skip(self) -> None:
        """Pass over the failed assertion, or else the rest of the action."""
        thread, issue = self._thread(), self.issue
        self._drop_job(thread.ticket)
        if issue and issue.failure.check:
            self.interpreter.skip(thread)
        else:
            self.interpreter.skip_action(thread)
        self._resume("Skipped")
        if issue:
            issue.note(Deed("skip"))
            self._solved(issue)

    def restore(self, action: str) -> None:
        thread = self._thread()
        ticket = thread.ticket
        if not self.interpreter.restore(thread, action):
            raise Refusal(f"no action {action!r} has begun. {self.interpreter.restorable(thread, action)}")
        self._drop_job(ticket)
        self._resume(f"Restored to {action}")

    def _thread(self) -> Thread:
        if not (self.control.run and self.control.run.threads):
            raise Refusal("no script is running")
        return self.control.run.threads[self.issue.failure.thread if self.issue else 0]

    def _drop_job(self, ticket: int | None) -> None:
        self.commands.cancel(lambda job: job.ticket == ticket)

    def _board_for_a_drive(self) -> None:
        """Crews that the commander left on foot board again, if the script was driving."""
        step = self.interpreter.last_command(self._thread()) if self.running else None
        if step and step.name == "MoveTo":
            self.commands.start("Embark", (), by_hand=True)

    def _resume(self, text: str) -> None:
        if self.issue:
            self.issue.open = False
        self._enter("Execution")
        self.battery.tell(self.env, text, "battery_resumed")
