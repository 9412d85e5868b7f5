"""A second labeller for story_world, written from docs/story_world.md.

It reads the text alone and shares no code with the task. Where the engine replays a story for each
name in turn, this goes through the story once, and asks of each event whether it reaches the chain.
"""

import re

FORMS = {
    "enter": [
        r"(?P<who>.+) (?:entered|came into) the (?P<room>\w+)",
        r"Into the (?P<room>\w+) walked (?P<who>.+)",
    ],
    "leave": [
        r"(?P<who>\w+) (?:left|exited|went out of) the (?P<room>\w+)",
        r"Out of the (?P<room>\w+) walked (?P<who>\w+)",
    ],
    "show": [
        r"The (?P<thing>\w+) is in the (?P<place>\w+)",
        r"The (?P<place>\w+) holds the (?P<thing>\w+)",
    ],
    "move": [
        r"(?P<who>\w+) (?:moved|put) the (?P<thing>\w+) (?:to|into) the (?P<place>\w+)",
        r"The (?P<thing>\w+) was taken to the (?P<place>\w+) by (?P<who>\w+)",
    ],
    "say": [
        r"(?P<who>\w+) (?:told everyone|publicly claimed) that (?:the )?(?P<thing>\w+) is in the "
        r"(?P<place>\w+)",
        r"(?P<who>\w+) (?:privately )?told (?P<to>\w+) (?:in private )?that the (?P<thing>\w+) is "
        r"in the (?P<place>\w+)",
        r"(?P<who>\w+) (?:announced to all|whispered to (?P<to>\w+)) that the (?P<place>\w+) holds "
        r"the (?P<thing>\w+)",
    ],
    "spy": [r"(?P<who>\w+) secretly \w+ that", r"Unnoticed, (?P<who>\w+) .+"],
    "distracted": [r"(?P<who>\w+) was distracted .+", r"Lost in thought, (?P<who>\w+) .+"],
    "idle": [r"\w+ (?:likes|dislikes|saw a|lost his|once|waited|touched|made no) .+"],
}


def events_in(text):
    events = []
    for line in text.split("\n"):
        kind, parts = next(
            (kind, match.groupdict())
            for kind, forms in FORMS.items()
            for form in forms
            if (match := re.fullmatch(form + r"\.", line))
        )
        if kind in ("spy", "distracted"):
            events[-1][kind] = parts["who"]
        else:
            events.append({"kind": kind, "spy": None, "distracted": None, "to": None} | parts)
    return events


def reaches(event, open_to, chain):
    if not chain:
        return True
    first, *others = chain
    noticed = first == event["spy"] or (first in open_to and first != event["distracted"])
    return noticed and set(others) <= open_to


def convinces(event, chain, left, spied):
    """Whether the last of the chain is taken to believe the claim."""
    speaker = event["who"]
    last = max((at for at, name in enumerate(chain) if name != speaker), default=None)
    if last is None:
        return False
    if speaker in chain[:last]:
        return True
    seen = max(left.get(chain[last], -1), spied.get(chain[last], -1) if last == 0 else -1)
    return seen < 0 or seen < left.get(speaker, -1)


def label(text, question, open_containers=False, shallow_speech=False):
    chain = re.findall(r"(\w+) (?:really )?(?:think|believe)", question)
    thing = re.search(r"the (\w+) (?:is|really)\?", question)[1]
    events = events_in(text)
    everyone = set(re.split(", | and ", events[0]["who"]))
    present, left, spied = set(), {}, {}
    room = home = real = belief = None
    for event in events:
        if event["kind"] == "enter":
            room = event["room"]
        if event["kind"] == "show" and event["thing"] == thing:
            home = room
    for time, event in enumerate(events):
        kind, about_it = event["kind"], event.get("thing") == thing
        if kind == "enter":
            room = event["room"]
            comers = set(re.split(", | and ", event["who"]))
            assert not comers & present, f"{comers} are in already"
            present |= comers if room != "waiting_room" else set()
        if kind == "leave":
            present.remove(event["who"])
            left |= {event["who"]: time} if room == home else {}
        if kind == "move":
            assert event["who"] in present and event["spy"] not in present
            assert not about_it or event["place"] != real
            spied |= {event["spy"]: time} if room == home else {}
        if kind == "show" and about_it:
            assert real in (None, event["place"])
        if kind in ("show", "move") and about_it:
            real = event["place"]
        looks = open_containers and kind == "enter" and room == home and real
        if (looks or (kind in ("show", "move") and about_it)) and reaches(event, present, chain):
            belief = real
        if kind == "say" and about_it:
            assert not present
            hearers = {event["who"], event["to"]} if event["to"] else everyone
            too_deep = len(chain) > 2 or (len(chain) == 2 and event["who"] not in chain)
            if shallow_speech and too_deep:
                continue
            if reaches(event, hearers, chain) and convinces(event, chain, left, spied):
                belief = event["place"]
    return belief
