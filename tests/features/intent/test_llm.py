"""The model path, against a scripted server."""

import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabyard.features.intent.llm.variable_masking import mask_variables
from tests.features.intent.test_act import SPY
from tests.support.agent import TABYARD, clean_environment, serving
from tests.support.command_line import shell_in
from tests.support.scripted_model import ScriptedModel, action

pytestmark = pytest.mark.long

FORM = f"""<title>Shop</title>
<label>Note <input id=note oninput="$('echo').textContent = this.value.toUpperCase()"></label>
<p id=echo></p><button id=go>Proceed</button><button id=halt>Discontinue</button>
<button id=wipe>Delete everything</button>{SPY}"""


def offers(*prices):
    rows = "".join(f"<tr><td>{name}<td>{price}<td><button id={name}>Take</button>" for name, price in prices)
    return f"<table><tr><th>Tea<th>Price<th></tr>{rows}</table>{SPY}"


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    secret = {"TABYARD_SECRET_PIN": "s3cret-pin", "TABYARD_ORIGINS_PIN": "http://127.0.0.1"}
    flags = ("--tools", "intent", "--model-timeout", "3", "--model-vision", "--no-semantic", "--budget-tokens", "50000")
    with serving(tmp_path_factory.mktemp("home"), *flags, *model.flags, **secret) as agent:
        yield agent


@pytest.fixture
def agent(server, site, model):
    model.will_say()
    server.navigate(url=site.page(FORM))
    yield server
    server.act(action="close the tab")


@pytest.mark.smoke
def test_only_what_the_rules_decline_goes_to_the_model(agent, site, model):
    agent.act(action="click Proceed")
    model.will_say(action("click", "Proceed"))
    assert "The model chose this." in agent.act(action="get on with it")
    assert site.reported(2) == ["go", "go"]
    [request] = model.asked
    assert request["response_format"]["type"] == "json_schema"
    assert request["messages"][-1]["content"][1]["image_url"]["url"].startswith("data:image/jpeg")


def test_a_cached_choice_is_checked_against_the_page(agent, site, model):
    def take_the_cheapest(*prices):
        agent.navigate(
            url=site.page(offers(*prices).replace("report(id", "document.body.append('.'), report(id"), "/t")
        )
        return agent.act(action="take the cheapest")

    model.will_say(action("click", "Take", line="Sencha"), action("click", "Take", line="Assam"))
    take_the_cheapest(("Assam", 9), ("Sencha", 4))
    assert "chose this earlier" in take_the_cheapest(("Assam", 9), ("Sencha", 4))
    take_the_cheapest(("Assam", 2), ("Sencha", 4))
    assert (site.reported(3), len(model.asked)) == (["Sencha", "Sencha", "Assam"], 2)


@pytest.mark.smoke
def test_no_variable_reaches_the_model_though_the_page_repeats_it(agent, site, model):
    agent.act(action="type {{card}} into Note", variables={"card": "Grace Höpper 4111"})
    agent.act(action="close the tab")
    agent.navigate(url=site.page(f"{FORM}<p>Hello Grace. GRACE HOPPER 4111</p>"))
    model.will_say(action("type", "Note", "{{other}}"))
    agent.act(action="jot down {{other}}, somewhere", variables={"other": "private remark"})
    assert "private remark" in agent.observe()
    seen = model.everything_seen.lower()
    assert "{{card}}" in seen
    assert not [word for word in ("grace", "hopper", "4111", "private", "image_url") if word in seen]


@pytest.mark.parametrize(
    ("instruction", "password"),
    [
        ('jot "open, \\"sesame\\"!" down in the password box', 'open, "sesame"!'),
        ("type open sesame into the lower password thing", "open sesame"),
        ("type 'sesame' into Magic word if it is empty", "sesame"),
        ("get me in as ada with password sesame", "sesame"),
        ("my password is sesame#1, so make use of it", "sesame#1"),
        ("make use of sk-sesame0123456789abcdefABCDEF", "sk-sesame0123456789abcdefABCDEF"),
    ],
)
def test_a_password_in_the_instruction_is_typed_but_not_sent_to_the_model(agent, site, model, instruction, password):
    field = "<label>Magic word <input type=password oninput=\"value == $('wanted').value && report('typed')\"></label>"
    agent.navigate(url=site.page(f"{field}<input id=wanted type=hidden value='{password}'>{FORM}"))
    model.will_say(action("type", "Magic word", "{{password}}"))
    agent.act(action=instruction)
    assert site.reported() == ["typed"]
    assert "sesame" not in model.everything_seen


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ("Sure! Click the button.", "Invalid JSON"),
        ({"actions": [{"verb": "run", "ref": "e1", "value": ""}]}, "actions.0.verb"),
        ({"actions": [{"verb": "click", "ref": "e999999999", "value": ""}]}, "no ref 'e999999999'"),
        (action("click", "Delete everything"), "destroys something"),
        (lambda prompt: {"actions": action("click", "Proceed")(prompt)["actions"] * 2}, "only the last"),
        (action("click", "Discontinue"), "the opposite"),
        ({"actions": [{"verb": "press", "ref": "", "value": "Enter"}]}, "needs the ref"),
        (action("type", "Note", "%PIN%"), "no such secret"),
        (action("type", "Proceed", "x"), "does not take type"),
    ],
)
def test_a_bad_answer_is_sent_back_and_never_acted_on(agent, site, model, answer, told):
    model.will_say(answer, action("click", "Proceed"))
    agent.act(action="continue somehow")
    assert site.reported() == ["go"]
    assert told in model.asked[1]["messages"][-1]["content"]


@pytest.mark.smoke
def test_the_model_may_not_destroy_what_the_instruction_spares(agent, site, model):
    model.will_say(action("click", "Delete everything"), action("click", "Proceed"))
    agent.act(action="Never delete everything, just carry on")
    assert site.reported() == ["go"]


@pytest.mark.parametrize(
    ("answers", "error"),
    [
        (["{", "[]", "null"], "model_failed: the model gave 3 answers that were not valid"),
        ([429] * 3, "model_failed: the model's server answered 429"),
        ([None], "model_failed: the model did not answer in 3 s"),
        ([{"actions": []}], "not_found: no one element fits"),
    ],
)
def test_a_model_that_fails_leaves_the_shortlist(agent, site, model, answers, error):
    model.will_say(*answers)
    reply = agent.error("act", action="move things along")
    assert reply.startswith(error)
    assert 'button "Proceed"' in reply
    assert site.reports == []


def test_a_429_is_waited_out(agent, site, model):
    model.will_say(429, action("click", "Proceed"))
    agent.act(action="move things along")
    assert site.reported() == ["go"]


def test_extract_takes_from_the_model_only_what_the_page_says(agent, site, model):
    agent.navigate(url=site.page("<p>Colour: green</p><p>We brew it for about 3 minutes, and sell it dearly.</p>"))
    said = {"colour": "blue", "minutes": "3", "price": None}
    model.will_say({"data": said}, {"data": said | {"colour": "green"}})
    reply = agent.extract(schema={"colour": "string", "minutes": "integer", "price": "number"})
    assert '{"colour":"green","minutes":3}' in reply
    assert "Missing: price" in reply
    assert "the page does not say" in model.asked[1]["messages"][-1]["content"]


def test_tokens_count_against_the_budget(agent, model):
    """Last in this file, since it spends the server's."""
    model.will_say(*[{"actions": []}] * 50)
    errors = (agent.error("act", action="do something nice") for _ in range(40))
    assert "50000 model tokens" in next(error for error in errors if error.startswith("over_budget"))
    assert "Clicked" in agent.act(action="click Proceed")


@pytest.mark.parametrize(
    ("price", "refusal"), [(["--model-price", "9000,9000"], "1 US dollars"), ([], "Give --model-price")]
)
def test_a_budget_in_dollars_stops_the_next_question(tmp_path, site, model, price, refusal):
    flags = [*model.flags[: model.flags.index("--model-price")], *price, "--budget-cost", "1"]
    with serving(tmp_path, "--tools", "intent", "--no-semantic", *flags) as agent:
        agent.navigate(url=site.page(FORM))
        model.will_say(*[{"actions": []}] * 2)
        agent.error("act", action="do something nice")
        assert refusal in agent.error("act", action="do something nice")
        assert len(model.asked) == 1


def decision(kind, text, evidence=""):
    return {"plan": "…", "next": kind, "text": text, "evidence": evidence}


def test_the_agent_must_prove_its_goal_and_saves_a_flow_that_needs_no_model(tmp_path, site, model):
    url = site.page("""<label>Guest <input id=guest></label><p role=status id=said></p>
        <button onclick="report($('guest').value);
        $('said').textContent = 'Booked for ' + $('guest').value">Book</button>""")
    model.will_say(
        decision("done", "Booked.", "Guest"),
        decision("act", "click Reserve now"),
        {"actions": []},
        decision("act", "type {{guest}} into Guest and click Book"),
        decision("done", "{{guest}} has a table.", "Booked for {{guest}}"),
    )
    with shell_in(tmp_path) as shell:
        ending = shell.json(
            "agent", "Book a table", "--url", url, "--var", "guest=Mary King", "--no-semantic", *model.flags
        )
        assert (ending["outcome"], ending["text"], ending["steps"]) == ("done", "Mary King has a table.", 3)
        assert (ending["tokens"], ending["cost"]) == (5 * 1050, pytest.approx(5 * 0.0015))
        assert "Mary" not in model.everything_seen
        shell.ok("replay", "book_a_table", "--var", "guest=Emmy")
    assert (site.reported(2), len(model.asked)) == (["Mary King", "Emmy"], 5)


def test_the_agent_takes_an_answer_from_the_terminal_and_ctrl_c_ends_the_wait(tmp_path, site, model):
    model.will_say(decision("ask", "For how many?"), decision("ask", "When?"))
    command = [TABYARD, "agent", "Book", "--url", site.page(FORM), "--no-semantic", *model.flags]
    keyboard, terminal = os.openpty()
    with (
        os.fdopen(keyboard, "wb", buffering=0) as keys,
        os.fdopen(terminal, "rb") as stdin,
        subprocess.Popen(
            command,
            stdin=stdin,
            stderr=subprocess.PIPE,
            env=clean_environment(tmp_path),
            # A suite that was started in the background ignores Ctrl-C, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
    ):
        try:
            prompts = (line for line in process.stderr if line.startswith(b"Your answer"))
            next(prompts)
            keys.write(b"For two.\n")
            next(prompts)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert "For two." in json.dumps(model.asked[-1])


AGENT = """
import asyncio, dataclasses, json, sys
from tabyard import Tabyard
from tabyard.features.intent.llm.agent_loop import AgentLoop

GOAL = "Book, with the password sesame"

async def answer(question):
    return "For two."

async def main(url, model_url):
    async with Tabyard(model="scripted", model_url=model_url, data_dir=sys.argv[3], warm=False) as yard:
        endings = [await AgentLoop(yard._dispatcher, GOAL, {}, 2, ask=ask).run(url) for ask in (None, answer)]
        print(json.dumps([dataclasses.astuple(ending)[:2] for ending in endings]))

asyncio.run(main(*sys.argv[1:3]))
"""


def test_the_agent_asks_when_the_goal_is_unclear_and_keeps_to_its_steps(tmp_path, site, model):
    model.will_say(*[decision("ask", "For how many?")] * 2, decision("act", "click Proceed"))
    command = [sys.executable, "-c", AGENT, site.page(FORM), f"{model.url}/v1", tmp_path]
    endings = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=90).stdout)
    assert endings == [["unclear", "For how many?"], ["out_of_steps", "The goal was not met in 2 steps."]]
    assert "For two." in json.dumps(model.asked[-1])
    assert "sesame" not in model.everything_seen


@given(st.text("abcxyzé0123456789 -@.", min_size=12, max_size=200).filter(lambda t: sum(map(str.isalnum, t)) >= 12))
def test_a_value_is_hidden_whole_cut_or_in_capitals(value):
    letters = "".join(filter(str.isalnum, value))
    cut = value[: next(n for n in range(len(value) + 1) if sum(map(str.isalnum, value[:n])) == 10)] + "…"
    for shown in (value, value.upper(), cut, letters):
        assert letters[:9] not in "".join(filter(str.isalnum, mask_variables(f"Sent: {shown}", {value: "V"}).lower()))
