"""Modifiers, drags, key sequences, hovering and text editing, as steps of a flow and in its exported script."""

import shutil
import subprocess
import sys

import pytest

from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tabyard.features.flows import flow_files
from tabyard.features.flows.playwright_export import to_playwright

DESK = """<ul id=list style="user-select:none"><li>Ash</li><li>Birch</li><li>Cedar</li></ul>
<label><input type=checkbox onclick="done.push(`shift ${event.shiftKey}`)"> Range</label>
<p id=pin style="width:60px; user-select:none">Pin</p><textarea id=note aria-label=Note>Dear NAME,</textarea>
<button onclick="report([...done, $('list').innerText.split('\\n'), $('note').value].join('|'))">Send</button>
<script>const done = []; let down; onpointerdown = (event) => down = event;
onpointerup = ({target, clientX, clientY}) => {
  if (down.target.id === 'pin') done.push(`pin ${Math.round(clientX - down.clientX)}`);
  if (!down.target.matches('li') || !target.matches('li')) return;
  const {top, height} = target.getBoundingClientRect();
  target[clientY < top + height / 2 ? 'before' : 'after'](down.target) }</script>"""


def sent_for(name):
    return f"shift true|pin 80|Birch,Ash,Cedar|Dear {name},ok"


@pytest.fixture
def desk(agent, site):
    agent.open(site.page(DESK))
    agent.click("Range", modifiers="Shift")
    agent.do("drag", "Ash", "before=Cedar")
    agent.do("drag", "Pin", "by=80,0")
    agent.do("select_text", "Note", "NAME")
    agent.do("insert_text", value="Ada")
    agent.do("press", value="End o k")
    agent.click("Send")
    agent.save_flow(name="desk", variables={"who": "Ada"})
    return agent.data / "flows" / "desk.yaml"


def test_they_are_replayed(agent, site, desk):
    agent.desk(who="Bea")
    assert site.reported(2) == [sent_for("Ada"), sent_for("Bea")]


@pytest.mark.long
def test_they_are_exported(site, desk, tmp_path):
    (tmp_path / "script.py").write_text(to_playwright(flow_files.load(desk).flow), encoding="utf-8")
    command = [sys.executable, "script.py", "--browser", shutil.which(find_browser(Settings())), "--var=who=Cy"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert site.reported(2)[1] == sent_for("Cy")


def test_a_button_that_is_drawn_on_hover_is_hovered_for_again(agent, site):
    html = """<ul><li>Canoes</li><li>Tents</li></ul><script>for (const row of document.querySelectorAll('li')) {
        const name = row.textContent;
        row.onmouseenter = () => row.innerHTML = `${name} <button onclick="report('${name}')">Delete</button>`;
        row.onmouseleave = () => row.innerHTML = name }</script>"""
    agent.open(site.page(html))
    agent.click("Tents >> Delete")
    agent.save_flow(name="drop_gear", variables={"gear": "Tents"})
    agent.drop_gear(gear="Canoes")
    assert site.reported(2) == ["Tents", "Canoes"]
