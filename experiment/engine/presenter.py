"""Showing phases on the frame grid, and screens that wait for a key."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence

from conditions.columns import SIDES
from conditions.protocol import Protocol
from conditions.records import Event
from experiment.engine.phases import Overlay, Phase, Question, Shown
from experiment.rigs.frames import FrameGrid
from experiment.rigs.rig import Press, Rig
from stimuli.scenes import FIXATION, MISS
from stimuli.sprites import STAGE_WIDTH, Box, Scene

# What comes next depends on whether there was an answer, so keys stop counting this long before it.
DRAWING_TIME = 0.017
PATCH = 0.08
Responder = Callable[[Question], Sequence[tuple[float, str]]]  # the keys to press, each after a delay
Span = tuple[str, int, float]  # an event's name, its first frame, and the frame after its last


class Paused(Exception):
    """The pause key was pressed."""


class Presenter:
    def __init__(self, rig: Rig, grid: FrameGrid, protocol: Protocol, elapsed: float) -> None:
        self.rig, self.grid, self.protocol = rig, grid, protocol
        self.sides = (protocol.keys.left, protocol.keys.right)
        self.origin = rig.now() - elapsed
        self.responder: Responder = lambda question: ()
        self.next_trial: int | None = None  # the frame on which it starts; None after an untimed screen
        self.showing: dict[Span, Event] = {}

    def session_time(self, time: float) -> float:
        return round(time - self.origin, 6)

    def patch(self, events: Collection[str]) -> Scene:
        display = self.protocol.display
        if not display.photodiode:
            return ()
        colour = "#ffffff" if set(events) & set(display.photodiode_events) else "#000000"
        return Box(PATCH, PATCH, colour, corner=0).at((PATCH - STAGE_WIDTH) / 2, (1 - PATCH) / 2)

    def listen(self, keys: Collection[str], since: float, until: float = math.inf) -> Press | None:
        """The first of these keys to be pressed between the two times."""
        while press := self.rig.next_press(until):
            if press.key in keys and press.time >= since:
                return press
            if press.key == self.protocol.keys.pause:
                raise Paused
        return None

    def show(self, scene: Scene, question: Question | None = None) -> float:
        """Show an untimed screen, and return its onset."""
        self.next_trial = None
        self.rig.draw(scene + self.patch(()))
        onset = self.grid.restart()
        if question:
            self.put(question, onset)
        return onset

    def put(self, question: Question, onset: float) -> None:
        for delay, key in self.responder(question):
            self.rig.press(key, onset + delay)

    def possible_scenes(self, phases: Sequence[Phase]) -> Iterator[Scene]:
        yield FIXATION + MISS + self.patch(()) + self.patch(self.protocol.display.photodiode_events)
        questions = [phase.asks for phase in phases if phase.asks]
        for sides in itertools.product((None, 0, 1), repeat=len(questions)):
            answers = {name: side for name, side in zip(questions, sides, strict=True) if side is not None}
            for phase in phases:
                # A question cannot have been answered unless the one that it needs was.
                if all(not one.needs or one.needs in answers for one in phases if one.asks in answers):
                    if not phase.needs or phase.needs in answers:
                        yield phase.scene(answers) + phase.border
                    yield from (overlay.scene for overlay in phase.overlays)

    def get_ready(self, phases: Sequence[Phase]) -> float:
        """Do the slow work, in the gap before a trial. Returns the time at which the trial starts."""
        self.rig.prepare(self.possible_scenes(phases))
        if self.next_trial is None:
            self.show(FIXATION)
            self.next_trial = self.grid.frames(self.protocol.timing.between_trials)
        return self.grid.time_of(self.next_trial)

    def onsets(self, phases: Sequence[Phase]) -> dict[str, float]:
        """Each phase's planned start, in seconds from the trial's."""
        frames = itertools.accumulate((self.grid.frames(phase.seconds or 0) for phase in phases), initial=0)
        return {phase.name: frame * self.grid.period for phase, frame in zip(phases, frames, strict=False)}

    def play(self, phases: Sequence[Phase], shown: Shown) -> None:
        frame, self.showing = self.next_trial, {}
        assert frame is not None
        for phase in phases:
            if phase.needs and phase.needs not in shown.answers:
                phase = Phase("miss", phase.seconds, lambda _: MISS, border=phase.border)
            frame = self.play_phase(phase, frame, shown)
        self.flip(FIXATION, frame, [], shown)
        shown.finished = True
        self.next_trial = frame + self.grid.frames(self.protocol.timing.between_trials)

    def play_phase(self, phase: Phase, start: int, shown: Shown) -> int:
        """Returns the frame on which the next phase starts."""
        grid = self.grid
        end = start + grid.frames(phase.seconds) if phase.seconds else math.inf
        whole: Span = (phase.name, start, end)
        keys = self.sides if phase.only is None else [self.sides[phase.only]]
        frame, onset = start, 0.0
        for overlay in (*phase.overlays, Overlay("", 0, ())):
            change = min(end, frame + grid.frames(overlay.seconds)) if overlay.name else end
            spans, above = [whole, (overlay.name, frame, change)], phase.border + overlay.scene
            stamp = self.flip(phase.scene(shown.answers) + above, frame, spans, shown, phase.value)
            if frame == start and phase.asks:
                onset = stamp
                self.put(Question(phase.asks, phase.only), onset)
            waiting = phase.asks and phase.asks not in shown.answers
            if waiting and (press := self.listen(keys, onset, grid.time_of(change) - DRAWING_TIME)):
                side = shown.answers[phase.asks] = self.sides.index(press.key)
                shown.rts[phase.asks] = round(press.time - onset, 4)
                time = self.session_time(press.time)
                shown.events.append(Event(event=phase.asks, onset=time, duration=0, value=SIDES[side]))
                self.rig.draw(phase.scene(shown.answers) + above + self.patch([phase.name, overlay.name]))
                marked = grid.next_frame()
                if phase.after_answer is not None:
                    end = marked + grid.frames(phase.after_answer)
                    change = change if overlay.name else end
                    self.showing[whole].planned_duration = round((end - start) * grid.period, 6)
                if grid.time_of(marked) < grid.time_of(min(change, end)) - 2 * DRAWING_TIME:
                    grid.flip(marked)
            if change >= end:
                break
            frame = int(change)
        return int(end)

    def flip(
        self, scene: Scene, frame: int, spans: list[Span], shown: Shown, value: str | None = None
    ) -> float:
        """Show the scene on that frame. Events that are not in `spans` end there, and new ones start."""
        self.rig.draw(scene + self.patch([name for name, _, _ in spans]))
        planned = self.grid.time_of(frame)
        self.listen((), since=0, until=planned - max(DRAWING_TIME, self.grid.period))
        stamp, late = self.grid.flip(frame)
        shown.late_frames += late
        now = self.session_time(stamp)
        for span in self.showing.keys() - spans:
            event = self.showing.pop(span)
            event.duration = round(now - event.onset, 6)
        for span in spans:
            name, _, end = span
            if name and span not in self.showing:
                length = None if math.isinf(end) else round((end - frame) * self.grid.period, 6)
                self.showing[span] = Event(
                    event=name,
                    onset=now,
                    planned_onset=self.session_time(planned),
                    planned_duration=length,
                    value=value,
                )
                shown.events.append(self.showing[span])
        return stamp
