"""The recipes in examples/agents, each as a program on its real framework, with a scripted model on loopback."""

import json
import subprocess
import sys

import pytest

from tests.interfaces.test_python_api import FORM
from tests.support.agent import clean_environment, ref_of
from tests.support.paths import ROOT
from tests.support.scripted_claude import ScriptedClaude, text_of
from tests.support.site import Site

pytestmark = pytest.mark.long


def run_recipe(name, model, home, **variables):
    command = [sys.executable, ROOT / "examples/agents" / name, model, "Send the name Ada."]
    done = subprocess.run(command, env=clean_environment(home, **variables), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def responses_api(calls, asked):
    """A route that answers as OpenAI's Responses API does: with each call in turn, and then with "Sent."."""

    def answer(request):
        asked.append(json.loads(request.body))
        if len(asked) <= len(calls):
            name, arguments = calls[len(asked) - 1]
            item = {"type": "function_call", "call_id": f"call_{len(asked)}", "name": name}
            item["arguments"] = json.dumps(arguments)
        else:
            item = {"type": "message", "role": "assistant"}
            item["content"] = [{"type": "output_text", "text": "Sent.", "annotations": []}]
        response = {"id": f"resp_{len(asked)}", "object": "response", "created_at": 1, "model": "scripted"}
        response |= {"status": "completed", "output": [item | {"id": f"item_{len(asked)}", "status": "completed"}]}
        request.reply(json.dumps(response).encode(), 200, {"Content-Type": "application/json"})

    return answer


@pytest.mark.parametrize(
    ("name", "model"), [("with_pydantic_ai.py", "openai-responses:scripted"), ("with_openai_agents.py", "scripted")]
)
def test_a_recipe_over_mcp_goes_on_after_errors_and_sends_the_form(name, model, site, tmp_path):
    calls = [
        *[("click", {"selector": "Send"})] * 3,
        ("open_page", {"url": site.page(FORM)}),
        ("fill_form", {"fields": {"Name": "Ada"}, "submit_button": "Send"}),
        ("screenshot", {}),
    ]
    asked = []
    with Site() as api:
        api.routes["/v1/responses"] = responses_api(calls, asked)
        variables = {"OPENAI_BASE_URL": f"{api.url}/v1", "OPENAI_API_KEY": "none", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
        assert run_recipe(name, model, tmp_path, **variables) == "Sent.\n"
    assert site.reported() == ["Ada"]
    assert "<untrusted>" in asked[0]["instructions"]
    seen = json.dumps(asked[-1]["input"])
    assert seen.count("no_page") == 3
    assert "Bolt" in seen
    assert "data:image/jpeg;base64," in seen
    assert (tmp_path / "data/audit").is_dir()


def test_the_recipe_for_the_anthropic_sdk(site, tmp_path):
    def script():
        yield "navigate", {"url": site.page(FORM)}
        view = text_of((yield "read_page", {}))
        yield "form_input", {"target": {"type": "ref", "ref": ref_of(view, "Name")}, "value": "Ada"}
        yield "left_click", {"target": {"type": "ref", "ref": ref_of(view, "Send")}}
        return "Sent."

    with ScriptedClaude(script()) as api:
        output = run_recipe(
            "with_anthropic.py", "scripted", tmp_path, ANTHROPIC_BASE_URL=api.url, ANTHROPIC_API_KEY="none"
        )
    assert (output, site.reported()) == ("Sent.\n", ["Ada"])


def test_the_guide_shows_each_recipe_as_it_is():
    guide = (ROOT / "docs/guides/agent-frameworks.md").read_text("utf-8")
    recipes = [path.read_text("utf-8").partition("\n\n")[2] for path in (ROOT / "examples/agents").glob("*.py")]
    assert [recipe in guide for recipe in recipes] == [True] * 3
