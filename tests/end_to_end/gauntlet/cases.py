"""The gauntlet's cases, and how one is run through a real MCP client. README.md defines the steps and expectations."""

import hashlib
import json
import re
import threading
from pathlib import Path

import pytest

from tests.end_to_end.gauntlet.serve import Server
from tests.support.agent import Refused, ref_of

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))
# The gauntlet's rule: a second, late report must have time to show itself.
LATE_REPORT_S = 1


def _take(agent, step, looked):
    target = step.get("target", "")
    match step["do"]:
        case "look":
            looked.append(agent.snapshot())
        case "click" if step.get("from") == "look":
            try:
                agent.click(ref_of(looked[-1], target))
            except Refused as refusal:
                view = agent.snapshot()
                if not str(refusal).startswith("stale_ref") or target not in view:
                    raise
                agent.click(ref_of(view, target))
        case "click":
            agent.click(target)
        case "type":
            agent.type(target, step["text"])
        case "check" | "select":
            agent.fill({target: step.get("value", True)})
        case "hover" | "drag" | "press" | "scroll":
            agent.do(step["do"], target, step.get("to") or step.get("key") or step.get("until") or "")
        case "upload":
            (agent.uploads / step["name"]).write_text(step["text"])
            agent.do("upload", target, step["name"])
        case "wait":
            agent.wait_for(selector=step["text"], condition="text")
        case "switch":
            agent.do("switch_tab", value=step["title"])
        case "dialog":
            agent.do("accept_dialog" if step["accept"] else "dismiss_dialog", value=step.get("text", ""))
        case unknown:
            raise AssertionError(f"unknown step {unknown}")


def check_case(agent, case):
    with Server() as gauntlet:
        threading.Thread(target=gauntlet.serve_forever, args=(0.01,), daemon=True).start()
        try:
            _check(agent, gauntlet, case)
        finally:
            gauntlet.shutdown()


def _check(agent, gauntlet, case):
    expect, steps, looked = case["expect"], case["steps"], []
    agent.open(f"http://127.0.0.1:{gauntlet.server_port}/{case['page']}")
    for step in steps[:-1] if "error_names" in expect else steps:
        _take(agent, step, looked)
    if "error_names" in expect:
        with pytest.raises(Refused, match=re.compile(expect["error_names"], re.IGNORECASE)):
            _take(agent, steps[-1], looked)
    if "report" in expect:
        threading.Event().wait(LATE_REPORT_S)
        assert gauntlet.reports.get(case["id"], []) == ([] if expect["report"] is None else [expect["report"]])
    view = agent.snapshot()
    assert len(view.encode()) > 0
    assert len(view) <= expect.get("view_max_chars", len(view))
    assert [text for text in expect.get("view_has", []) if text not in view] == []
    assert [text for text in expect.get("view_lacks", []) if text in view] == []
    if "table" in expect:
        table = json.loads(agent.extract_table(format="json"))
        assert {"headers": table["headers"], "rows": [list(row.values()) for row in table["rows"]]} == expect["table"]
    if "download" in expect:
        saved = [
            {"name": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
            for path in agent.downloads.iterdir()
        ]
        assert saved == [expect["download"]]
