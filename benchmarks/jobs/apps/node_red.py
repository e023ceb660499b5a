"""Node-RED, an editor of flows on an SVG canvas, with the flows of a food warehouse."""

import json
import os
import subprocess
from contextlib import contextmanager

from benchmarks.jobs import app_setup
from benchmarks.jobs.app_setup import PORT, URL
from benchmarks.jobs.checks import JobMaker, keyed

_PIN = "node-red@4.1.18"
_SETTINGS = {
    "uiHost": "127.0.0.1",
    "uiPort": PORT,
    "flowFile": "flows.json",
    "credentialSecret": False,
    "telemetry": {"enabled": False, "updateNotification": False},
    "externalModules": {"palette": {"allowInstall": False}},
    "editorTheme": {"tours": False},
}
_ANNA, _DUTY, _ANNABEL = "anna@depot.test", "duty@depot.test", "annabel@depot.test"
# For each tab, its sensors: the name, the seconds between readings, the limit, and who is told.
_SENSORS = {
    "Cold room": (("Fridge", 30, 8, _ANNA), ("Freezer", 120, -15, _DUTY), ("Humidity", 15, 85, _ANNA)),
    "Loading bay": (("Gate", 10, 1, _ANNABEL), ("Scale", 600, 900, _ANNA), ("Fumes", 45, 35, _DUTY)),
    "Boiler": (("Pressure", 20, 3, _ANNA), ("Water", 60, 80, _ANNA), ("Fuel", 3600, 95, _DUTY)),
    "Old annex": (("Heater", 900, 28, _DUTY), ("Damp", 40, 70, _ANNA)),
}
_UNWIRED = (("Loading bay", "test 1"), ("Loading bay", "Scale trace"), ("Boiler", "Valve log"))
_MESSAGE = "{} reads {{{{payload}}}}"
# Saving a node's dialog adds defaults and changes the types of values, so only these fields are compared, as text.
_FIELDS = (
    "name label disabled d info repeat crontab once topic payload payloadType property template active complete "
    "pauseType rate nbRateUnits rateUnits drop"
).split()


def install(folder):
    command = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", folder, _PIN]
    app_setup.build_once(folder, _PIN, lambda _: subprocess.run(command, check=True))


@contextmanager
def running(folder, home):
    data = home / "app"
    data.mkdir()
    (data / "flows.json").write_text(json.dumps(list(_flows())))
    (data / "settings.js").write_text(f"module.exports = {json.dumps(_SETTINGS)}")
    command = ["node", folder / "node_modules/node-red/red.js", "--userDir", data, "--settings", data / "settings.js"]
    with app_setup.serving(command, home, cwd=data, env={"PATH": os.environ["PATH"], "HOME": str(data)}):
        yield _jobs(data / "flows.json")


def _id(name):
    return name.encode().hex()


def _node(tab, kind, name, x, y, wired_to=None, **fields):
    wires = [] if kind == "debug" else [[_id(wired_to)]]
    return {"id": _id(name), "type": kind, "z": _id(tab), "name": name, "x": x, "y": y, "wires": wires, **fields}


def _debug(tab, name, x, y):
    return _node(tab, "debug", name, x, y, active=True, tosidebar=True, complete="payload", targetType="msg")


def _flows():
    for tab, sensors in _SENSORS.items():
        yield {"id": _id(tab), "type": "tab", "label": tab, "disabled": False, "info": "", "env": []}
        for row, (name, seconds, limit, recipient) in enumerate(sensors):
            y = 40 + 120 * row
            timer = {"repeat": str(seconds), "crontab": "", "once": False, "onceDelay": 0.1, "topic": ""}
            reading = {"props": [{"p": "payload"}], "payload": str(limit - 2), "payloadType": "num"}
            yield _node(tab, "inject", f"Read {name}", 130, y, f"{name} high?", **timer, **reading)
            rules = [{"t": "gt", "v": str(limit), "vt": "num"}]
            test = {"property": "payload", "propertyType": "msg", "rules": rules, "checkall": "true", "outputs": 1}
            yield _node(tab, "switch", f"{name} high?", 320, y, f"{name} text", **test)
            text = {"field": "payload", "fieldType": "msg", "format": "handlebars", "syntax": "mustache"}
            text |= {"template": _MESSAGE.format(name), "output": "str"}
            yield _node(tab, "template", f"{name} text", 500, y, f"{name} recipient", **text)
            rules = [{"t": "set", "p": "to", "pt": "msg", "to": recipient, "tot": "str"}]
            yield _node(tab, "change", f"{name} recipient", 220, y + 60, f"{name} alert", rules=rules)
            yield _debug(tab, f"{name} alert", 480, y + 60)
    for number, (tab, name) in enumerate(_UNWIRED):
        yield _debug(tab, name, 140 + 170 * number, 420)


def _records(path):
    nodes = [node for node in json.loads(path.read_text()) if node["type"] != "global-config"]
    names = {node["id"]: node.get("label") or node.get("name") for node in nodes}
    for node in nodes:
        record = {field: str(node.get(field) or "").strip() for field in _FIELDS}
        record |= {
            "type": node["type"],
            "tab": names.get(node.get("z")),
            "wires": [sorted(names[target] for target in output) for output in node.get("wires", [])],
            "env": {variable["name"]: variable["value"] for variable in node.get("env", [])},
            "rules": [
                tuple(str(rule[part]) for part in ("t", "p", "v", "to") if part in rule)
                for rule in node.get("rules", [])
            ],
        }
        yield (names[node["id"]],), record


def _jobs(path):
    introduction = f"The warehouse's Node-RED is at {URL}/ (no login). A change counts once it is deployed."
    job = JobMaker(introduction, lambda: keyed(_records(path))).job
    sensors = [sensor for sensors in _SENSORS.values() for sensor in sensors]
    return [
        job(
            "limit",
            'In the flow Cold room, make the switch "Fridge high?" pass readings above 6 and not 8, and give it a '
            "second rule, for readings below 1, whose output stays unwired. Change the template that follows it to "
            "exactly: Check the fridge: {{payload}} C",
            {
                ("Fridge high?",): {"rules": [("gt", "6"), ("lt", "1")], "wires": [["Fridge text"], []]},
                ("Fridge text",): {"template": "Check the fridge: {{payload}} C"},
            },
        ),
        job(
            "intervals",
            "The sensors are read too often. In all flows, set every inject node that repeats more often than once a "
            "minute to repeat every 5 minutes.",
            {(f"Read {name}",): {"repeat": "300"} for name, seconds, _, _ in sensors if seconds < 60},
            has_loop=True,
        ),
        job(
            "heartbeat",
            'Add a flow named Heartbeat with three nodes, wired in this order: an inject node "Tick" that sends the '
            'string alive as its payload every 2 hours, a change node "Label" whose only rule sets msg.topic to the '
            'string depot, and a debug node "Pulse" that shows the complete message object.',
            {
                ("Heartbeat",): {"type": "tab", "disabled": ""},
                ("Tick",): {
                    "type": "inject",
                    "tab": "Heartbeat",
                    "payload": "alive",
                    "payloadType": "str",
                    "repeat": "7200",
                    "wires": [["Label"]],
                },
                ("Label",): {"type": "change", "rules": [("set", "topic", "depot")], "wires": [["Pulse"]]},
                ("Pulse",): {"type": "debug", "complete": "true"},
            },
        ),
        job(
            "tidy",
            'Disable the flow Old annex and give it the description "Closed in March". Give the flow Boiler the '
            "environment variable SITE with the text north. Delete the debug nodes that have no wire, in whichever "
            "flow they are.",
            {
                ("Old annex",): {"disabled": "True", "info": "Closed in March"},
                ("Boiler",): {"env": {"SITE": "north"}},
                **{(name,): None for _, name in _UNWIRED},
            },
        ),
        job(
            "throttle",
            'In the flow Loading bay, put a delay node named "Calm down" between "Gate recipient" and "Gate alert", '
            "in place of the direct wire. It must limit all messages to 1 every 10 minutes, and drop the rest.",
            {
                ("Gate recipient",): {"wires": [["Calm down"]]},
                ("Calm down",): {
                    "type": "delay",
                    "pauseType": "rate",
                    "rate": "1",
                    "nbRateUnits": "10",
                    "rateUnits": "minute",
                    "drop": "True",
                    "wires": [["Gate alert"]],
                },
            },
            group="later",
        ),
        job(
            "recipients",
            f"Anna has left. In all flows, make every change node that sets msg.to to {_ANNA} set it to "
            "omar@depot.test instead.",
            {
                (f"{name} recipient",): {"rules": [("set", "to", "omar@depot.test")]}
                for name, _, _, recipient in sensors
                if recipient == _ANNA
            },
            group="later",
            has_loop=True,
        ),
    ]
