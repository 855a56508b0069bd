import contextlib
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.virtual import Client, VirtualGame
from warclock.bus import wire
from warclock.bus.channel import WINDOW_PACKETS, Channel
from warclock.federate import Game
from warclock.model.messages.commands import COMMANDS
from warclock.model.messages.to_hub import Commit


@pytest.mark.parametrize("seed", range(10))
def test_messages_arrive_once_and_in_order_over_a_lossy_link(seed):
    chance = random.Random(seed)
    ends = [Channel(bytes(8), 2**30), Channel(bytes(8), 2**30)]
    sent, received, in_transit = [[], []], [[], []], [[], []]
    for tick in range(1500):
        for side, end in enumerate(ends):
            if tick < 300:
                sent[side].append(("note", {"n": tick, "pad": bytes(chance.choice([0] * 60 + [600_000]))}))
                end.send(sent[side][-1])
            if tick % 5 == 0:
                end.poke()
            in_transit[side] += end.packets()
            if tick < 600 and chance.random() < 0.05:
                in_transit[side] = [each for each in in_transit[side] * 2 if chance.random() < 0.3]
            for _ in range(min(len(in_transit[side]), chance.randrange(20))):
                received[side] += ends[1 - side].receive(wire.read_packet(in_transit[side].pop(0)), tick / 10)
                ends[1 - side].acknowledge()
    assert received == sent
    assert all(end.settled for end in ends)


def test_no_more_than_a_window_is_sent_without_credit():
    channel, packets = Channel(bytes(8), 2**30), []
    for number in range(1000):
        channel.send(("note", {"n": number}))
        packets += channel.packets()
    assert len(packets) == WINDOW_PACKETS


def test_an_oversized_message_is_refused_before_it_is_whole():
    sender, receiver = Channel(bytes(8), 2**30), Channel(bytes(8), 2**20)
    sender.send(("note", {"pad": bytes(8 * 2**20)}))
    with pytest.raises(wire.WireError, match="limit of 1 MB"):
        for packet in sender.packets()[:5]:
            receiver.receive(wire.read_packet(packet), 0.0)


@pytest.mark.parametrize(
    "payload", [b"\x91" * 100_000, b"\xdd\x00\x0f\x00\x00" * 200_000, b"\xc7\x01\x05x", b"\xc1"]
)
def test_deep_lying_or_foreign_msgpack_is_refused(payload):
    with pytest.raises(wire.WireError):
        wire.unpack(payload)


def test_long_arrays_and_maps_decode():
    value = (tuple(range(70_000)), dict.fromkeys(range(300)))
    assert wire.unpack(wire.pack(value)) == value


@settings(max_examples=500)
@given(st.binary(max_size=80))
def test_any_bytes_decode_or_are_refused(payload):
    with contextlib.suppress(wire.WireError):
        messages = Channel(bytes(8), 2**20).receive(
            wire.read_packet(wire.make_packet(0, bytes(8), 1, 0, payload)), 0.0
        )
        assert all(isinstance(kind, str) and isinstance(fields, dict) for kind, fields in messages)


data = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=5)
    | st.binary(max_size=9),
    lambda inner: (
        st.lists(inner, max_size=7).map(tuple) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=12,
)
KINDS = [
    "hello",
    "ready",
    "commit",
    "find",
    "out",
    "watch",
    "cancel",
    "saved",
    "history",
    "bye",
    "echo",
    *COMMANDS,
]
FIELDS = [
    *Commit.model_fields,
    "template",
    "most",
    "rate",
    "rules",
    "message",
    "name",
    "timeout_s",
    "request",
    "step_us",
]


def started_federate(game, name="rogue"):
    rogue = Client(game, role=None)
    rogue.say("hello", role="federate", name=name)
    rogue.say("ready", step_us=1_000_000)
    return rogue


@settings(max_examples=600)
@given(
    st.booleans(),
    st.booleans(),
    st.sampled_from(KINDS),
    st.dictionaries(st.sampled_from(FIELDS), data, max_size=2),
)
def test_no_message_can_break_the_hub(lockstep, as_federate, kind, fields):
    game = VirtualGame(game=Game(lockstep=lockstep), rate=1)
    sender = started_federate(game) if as_federate else Client(game, "director")
    due_us = game.members["rogue"].step.end_us if as_federate else 0
    sender.say(kind, **({"time": due_us} if kind == "commit" else {"request": 1}) | fields)
    game.run(0.1)
    assert game.hub.ended or game.direct("status")["result"]["name"] == "game"


def frame_of(lon=0.0, lat=0.0):
    described = [(0, "ship", None, None, None, None)]
    return {
        "described": described,
        "numbers": bytes(4),
        "frame": np.array([lon, lat, 0, 0, 0, 0, 0, 1.0]).tobytes(),
    }


def nested(levels):
    return (nested(levels - 1),) if levels else 0


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (frame_of(lon=float("nan")), "lon is nan"),
        (frame_of(lat=91), "lat is 91.0"),
        (frame_of() | {"described": []}, "never described"),
        (frame_of() | {"messages": [(None, "firee", {})]}, "Did you mean 'fire'"),
        ({"messages": [(None, "handover", {})]}, "no interaction type"),
        ({"messages": [(None, "fire", {"shooter": "x"})]}, "required"),
        ({"messages": [(None, "message", nested(40))]}, "32 levels"),
        ({"tuples": [(None, wire.pack([nested(40)]))]}, "32 levels"),
        ({"time": 5}, "next step ends at"),
    ],
)
def test_a_bad_commit_is_refused_whole_while_the_others_play_on(fields, cause):
    game = VirtualGame(rate=10)
    rogue = started_federate(game)
    game.join("good")
    rogue.say("commit", **{"time": game.members["rogue"].step.end_us} | fields)
    assert cause in rogue.refusal
    game.run(2)
    assert game.time > 15
    assert game.status["entities"] == 0


def test_a_step_cannot_be_committed_before_it_is_granted():
    game = VirtualGame(start_paused=True)
    rogue = started_federate(game)
    rogue.say("commit", time=0)
    rogue.say("commit", time=1_000_000)
    assert "before it was granted" in rogue.refusal


@given(st.dictionaries(st.text(max_size=3), data, max_size=20))
def test_a_message_with_shared_fields_is_packed_as_any_other(fields):
    message = "update", wire.Extended(wire.Shared(fields), {"serial": 7})
    assert wire.pack_message(wire.make_packer(), message) == wire.pack(("update", fields | {"serial": 7}))


def test_a_commit_is_packed_once_for_all_who_want_the_whole_of_it():
    game = VirtualGame(start_paused=True)
    federates = [started_federate(game, name) for name in ("first", "second", "third")]
    federates[0].say("commit", time=0, **frame_of())
    updates = [fields for each in federates for kind, fields in each.received if kind == "update"]
    assert len(updates) == 3
    assert all(each.shared.packed_pairs is updates[0].shared.packed_pairs for each in updates)
