"""The real Monaco and CodeMirror 5, whose fields cannot be seen."""

import json
import subprocess

import pytest

from tests.support.paths import ROOT

pytestmark = pytest.mark.needs("node-modules")

EDITORS = {
    "monaco": """import * as monaco from "monaco-editor/editor/editor.api.js";
        import "monaco-editor/features/register.all.js";
        window.editor = monaco.editor.create(box, {value: "old text", ariaLabel: "Editor"});""",
    "codemirror5": """import CodeMirror from "codemirror5"; import "codemirror5/lib/codemirror.css";
        window.editor = CodeMirror(box, {value: "old text", lineNumbers: true});""",
}
PAGE = """<link rel=stylesheet href=/editor.css><div id=box style="height: 300px"></div><script src=/editor.js></script>
<button onclick="report(editor.getValue())">Save</button>"""


@pytest.mark.parametrize("name", EDITORS)
def test_it_is_listed_clicked_and_filled(agent, site, show, tmp_path, name):
    command = [ROOT / "node_modules/.bin/esbuild", "--bundle", "--minify", "--loader:.ttf=empty", "--log-level=error"]
    subprocess.run([*command, f"--outfile={tmp_path}/editor.js"], input=EDITORS[name], text=True, cwd=ROOT, check=True)
    site.file("/editor.js", (tmp_path / "editor.js").read_bytes(), "text/javascript; charset=utf-8")
    site.file("/editor.css", (tmp_path / "editor.css").read_bytes(), "text/css")
    view = show(PAGE)
    assert 'textbox "Editor"' in view and "old text" in view.replace("\xa0", " ")
    assert agent.click("Editor").startswith("Clicked")
    code = "if (a) {\n  call('x', [1]);\n}\n" * 30
    agent.fill({"Editor": code}, "Save")
    agent.fill({"Editor": "short"}, "Save")
    agent.fill({"Editor": ""}, "Save")
    assert site.reported(3) == [code, "short", ""]


def test_an_unseen_field_among_ordinary_text_is_no_editor(show):
    trap = "<textarea style='position: absolute; left: -9999px'></textarea>"
    assert "textbox" not in show(f"<div><div>Leave this empty</div>{trap}</div>")


@pytest.mark.parametrize("code", ["a = 1\n", "  a = 1\n\n\nb = 2", "a = 1\n\n"])
def test_a_value_keeps_its_empty_lines_and_indents(agent, site, show, code):
    source = f"""import {{EditorView}} from "@codemirror/view";
        new EditorView({{doc: {json.dumps(code)}, parent: box,
            extensions: EditorView.contentAttributes.of({{"aria-label": "Code"}})}});"""
    command = [ROOT / "node_modules/.bin/esbuild", "--bundle", "--minify"]
    bundle = subprocess.run(command, input=source.encode(), cwd=ROOT, check=True, capture_output=True).stdout
    site.file("/editor.js", bundle, "text/javascript; charset=utf-8")
    assert f'"Code" = {json.dumps(code)}' in show("<div id=box></div><script src=/editor.js></script>")
    assert f"<untrusted>\n{code}\n</untrusted>" in agent.get_text(selector="Code")
