"""What was read, skipped and evicted, in words."""

from collections.abc import Mapping

from sentinel.core.text import counted

_EVICTIONS = {
    "connections": "{} ended early, because over capture.max_connections were open",
    "evidence": "{} of evidence dropped, because too many senders were flagged in one second",
    "incidents": "{} ended early, because too many were open",
}


def totals(counts: Mapping[str, int]) -> str:
    nouns = "record" if "records" in counts else "packet", "connection"
    return ", ".join(counted(counts.get(f"{noun}s", 0), noun) for noun in nouns)


def remarks(counts: Mapping[str, int]) -> list[str]:
    """A sentence for each way in which the results fall short of the whole input."""
    found = {name: count for name, count in counts.items() if count}
    skipped = {name.partition(": ")[2]: n for name, n in found.items() if name.startswith("skipped: ")}
    lines = []
    if left := {name.partition(": ")[2]: n for name, n in found.items() if name.startswith("left out: ")}:
        lines.append(f"Left out of the logs: {'; '.join(f'{n:,} {cause}' for cause, n in left.items())}.")
    if "records" in counts:
        lines += [] if "records" in found else ["The logs hold no connections."]
    elif skipped:
        causes = "; ".join(
            f"{count:,} {cause}" for cause, count in sorted(skipped.items(), key=lambda x: -x[1])
        )
        lines.append(f"Skipped {counted(sum(skipped.values()), 'packet')}: {causes}.")
    elif "connections" in counts and "packets" not in found:
        lines.append("The capture holds no packets.")
    for name, count in found.items():
        kind, _, what = name.partition(": ")
        if kind == "evicted":
            noun = "row" if what == "evidence" else what.removesuffix("s")
            lines.append(_EVICTIONS.get(what, "{} evicted").format(counted(count, noun)) + ".")
    if steps := found.get("clock steps back"):
        lines.append(
            f"The capture's clock steps back {counted(steps, 'time')}. Packets were taken in file order."
        )
    if bad := found.get("bad files"):
        lines.append(f"{counted(bad, 'file')} could not be read, and the results lack them.")
    if suppressed := found.get("suppressed connections"):
        lines.append(f"Suppressions covered {counted(suppressed, 'flagged connection')}.")
    return lines
