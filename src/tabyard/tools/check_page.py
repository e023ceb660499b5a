"""The `check_page` tool: one short report of what is wrong with how a page looks and loads."""

from collections import Counter
from contextlib import suppress

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page import page_checks
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.placeholders import await_content
from tabyard.browser.page.loading.settling import ACTION_S
from tabyard.browser.page.page_parts import read_part
from tabyard.browser.page.tab import Tab
from tabyard.core.reply_blocks import Block, More, PageText
from tabyard.core.untrusted_text import count, fence_verbatim
from tabyard.errors import Unsupported
from tabyard.results import Finding, PageCheck
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Effect, tool
from tabyard.tools.arguments import SessionName
from tabyard.tools.replies import notices

_KINDS = ("overflow", "clipped", "overlap", "covered", "contrast", "unnamed", "image")
_LISTED_OF_A_KIND = 8


@tool("debug", Effect.READS)
async def check_page(call: ToolCall, session: SessionName = "default") -> PageCheck:
    """Find overflow, clipped or overlapping text, covered or unnamed controls, low contrast, broken images; web
    vitals with causes."""
    owner = call.session(session)
    tab = owner.current
    tab.require(Capability.LAYOUT)
    if tab.opened_file:
        raise Unsupported("this tab shows a PDF, which has no elements to check. Open a web page.")
    while True:
        await await_content(tab, await read_part(tab, ""), ACTION_S)
        # A page that is replaced meanwhile is checked anew, until the call's deadline.
        with suppress(DocumentGone):
            checked = await page_checks.check_frames(tab)
            vitals, vitals_lines = await page_checks.read_vitals(tab)
            break
    # With images blocked, every one of them would be reported.
    kinds = [kind for kind in _KINDS if kind != "image" or "images" not in tab.shared.block]
    findings = [finding for kind in kinds for finding in checked.findings if finding.kind == kind]
    listed = _first_of_each_kind(findings)
    total = len(findings) + checked.omitted
    lines = [f"{finding.kind}: {finding.text}" for finding in listed]
    blocks = [
        *await notices.collect(owner),
        Block(f"{count(total, 'problem') if total else 'No problems'} with elements. The load's vitals follow."),
        PageText(fence_verbatim("\n".join([*lines, *vitals_lines]))),
    ]
    if total > len(listed):
        blocks.append(More(f"{total - len(listed)} more are not listed. Fix these and check again."))
    if gaps := _not_checked(tab, checked):
        blocks.append(Block(f"Not checked: {'; '.join(gaps)}."))
    return PageCheck(blocks=blocks, findings=findings, vitals=vitals)


def _first_of_each_kind(findings: list[Finding]) -> list[Finding]:
    seen: Counter[str] = Counter()
    listed = []
    for finding in findings:
        seen[finding.kind] += 1
        if seen[finding.kind] <= _LISTED_OF_A_KIND:
            listed.append(finding)
    return listed


def _not_checked(tab: Tab, checked: page_checks.CheckedPage) -> list[str]:
    gaps = []
    if "images" in tab.shared.block:
        gaps.append("images, which are blocked")
    elif checked.unloaded_images:
        gaps.append(f"{count(checked.unloaded_images, 'image')} not loaded yet (a lazy one loads when scrolled to)")
    if checked.untested_controls:
        gaps.append(f"whether the last {count(checked.untested_controls, 'control')} are covered")
    return gaps
