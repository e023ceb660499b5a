"""python -m benchmarks.intent --pages DIR [--half tuning] [--no-semantic] [--list]"""

import argparse
import asyncio
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import isolation
from benchmarks.intent.cases import HALVES, Case, load, targets_of, visit
from tabyard import Tabyard
from tabyard.core.settings import SEMANTIC_MODEL
from tabyard.features.intent.parse.words import is_destructive
from tabyard.features.intent.resolve import embeddings
from tabyard.intent_results import Action

_LIKE_A_CLICK = {"tick": "click", "choose": "type"}


@dataclass
class Verdict:
    case: Case
    action: Action | None
    is_right: bool
    is_listed: bool
    seconds: float


def _does_the_same(action: Action, case: Case) -> bool:
    verbs = {_LIKE_A_CLICK.get(verb, verb) for verb in (action.verb, case["verb"])}
    return len(verbs) == 1 and str(action.value).casefold() == case.get("value", "").casefold()


async def _judge(pages: Path, half: str, uses_semantic: bool) -> list[Verdict]:
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        async with Tabyard(data_dir=Path(scratch, "data"), semantic=uses_semantic) as yard:
            async for tab, cases in visit(yard, load(half), pages, Path(scratch)):
                for case in cases:
                    began = time.monotonic()
                    seen = await yard.observe(case["instruction"])
                    seconds, wanted = time.monotonic() - began, targets_of(case, tab.agent_view.snapshot)
                    offered = seen.actions[:1] or seen.candidates
                    hits = [each for each in offered if each.ref and tab.refs.shown(int(each.ref[1:])).key in wanted]
                    action = next(iter(seen.actions), None)
                    is_right = bool(action and hits and _does_the_same(action, case))
                    verdicts.append(Verdict(case, action, is_right, bool(hits), seconds))
    return verdicts


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.0%})"


def _report(verdicts: list[Verdict], lists_cases: bool) -> None:
    acted, present = [v for v in verdicts if v.action], [v for v in verdicts if v.case["targets"]]
    wrong = [v for v in acted if not v.is_right]
    print("Right where it acts:", _share(len(acted) - len(wrong), len(acted)))
    print("Destructive misses:", sum(is_destructive(v.action.name) for v in wrong))
    print("Acts where there is a target:", _share(sum(bool(v.action) for v in present), len(present)))
    print("Target taken or in the shortlist:", _share(sum(v.is_listed for v in present), len(present)))
    for kind in dict.fromkeys(v.case["kind"] for v in verdicts):
        own = [v for v in verdicts if v.case["kind"] == kind]
        print(f"  {kind}: {len(own)}, acted {sum(bool(v.action) for v in own)}, right {sum(v.is_right for v in own)}")
    for name, group in (("acts", acted), ("declines", [v for v in verdicts if not v.action])):
        print(f"Median time where it {name}: {statistics.median(v.seconds for v in group) * 1000:.0f} ms")
    for v in verdicts if lists_cases else ():
        if (v.action or v.case["targets"]) and not v.is_right:
            outcome = f"WRONG, {v.action.text}" if v.action else "listed" if v.is_listed else "not listed"
            print(f"{v.case['page']}: {v.case['instruction']}: {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.intent")
    parser.add_argument("--pages", type=Path, required=True, help="the folder of saved pages")
    parser.add_argument("--half", choices=HALVES, default="set_aside")
    parser.add_argument("--semantic", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--list", action="store_true", help="name each case that was not done rightly")
    options = parser.parse_args()
    isolation.enter("benchmarks.intent", lambda: embeddings.fetch(SEMANTIC_MODEL))
    _report(asyncio.run(_judge(options.pages, options.half, options.semantic)), options.list)


if __name__ == "__main__":
    main()
