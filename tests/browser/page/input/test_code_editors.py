"""The real Monaco and CodeMirror 5, whose fields cannot be seen."""

import json
import subprocess

import pytest

from tests.support.paths import ROOT

pytestmark = [pytest.mark.long, pytest.mark.needs("node-modules")]

EDITORS = {
    "monaco": """import * as monaco from "monaco-editor/editor/editor.api.js";
        import "monaco-editor/features/register.all.js";
        window.editor = monaco.editor.create(box, {value: "old text", ariaLabel: "Editor"});""",
    "codemirror5": """import CodeMirror from "codemirror5"; import "codemirror5/lib/codemirror.css";
        window.editor = CodeMirror(box, {value: "old text", lineNumbers: true});""",
}
PAGE = """<link rel=stylesheet href=/editor.css><div id=box style="height: 300px"></div><script src=/editor.js></script>
<button onclick="report(editor.getValue())">Save</button>"""


def serve_editor(site, tmp_path, source):
    command = [ROOT / "node_modules/.bin/esbuild", "--bundle", "--minify", "--loader:.ttf=empty", "--log-level=error"]
    subprocess.run([*command, f"--outfile={tmp_path}/editor.js"], input=source, text=True, cwd=ROOT, check=True)
    site.file("/editor.js", (tmp_path / "editor.js").read_bytes(), "text/javascript; charset=utf-8")
    (tmp_path / "editor.css").touch()
    site.file("/editor.css", (tmp_path / "editor.css").read_bytes(), "text/css")


@pytest.mark.parametrize("name", EDITORS)
def test_it_is_listed_clicked_and_filled(agent, site, show, tmp_path, name):
    serve_editor(site, tmp_path, EDITORS[name])
    view = show(PAGE)
    assert 'textbox "Editor"' in view and "old text" in view.replace("\xa0", " ")
    assert agent.click("Editor").startswith("Clicked")
    code = "if (a) {\n  call('x', [1]);\n}\n" * 30
    agent.fill({"Editor": code}, "Save")
    agent.fill({"Editor": "short"}, "Save")
    agent.fill({"Editor": ""}, "Save")
    assert site.reported(3) == [code, "short", ""]


@pytest.mark.smoke
def test_an_unseen_field_among_ordinary_text_is_no_editor(show):
    trap = "<textarea style='position: absolute; left: -9999px'></textarea>"
    assert "textbox" not in show(f"<div><div>Leave this empty</div>{trap}</div>")


@pytest.mark.smoke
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


PYTHON = "def f():\n    if x:\n\treturn 1\n\n    return 2\n\n\nprint(f())"
LONG = "\n".join(f"{'  ' * (n % 3)}line_{n} = {n}" for n in range(400))
SOURCES = {
    "monaco": EDITORS["monaco"].replace('"old text"', "text"),
    "monaco_global": EDITORS["monaco"].replace('"old text"', "text") + "window.monaco = monaco;",
    "codemirror5": EDITORS["codemirror5"].replace('"old text"', "text"),
    # As an editor whose model is out of reach.
    "codemirror5_private": EDITORS["codemirror5"].replace('"old text"', "text") + "delete box.firstChild.CodeMirror;",
    "codemirror6": """import {EditorView, basicSetup} from "codemirror";
        const view = new EditorView({doc: text, parent: box, extensions: [basicSetup,
            EditorView.contentAttributes.of({"aria-label": "Editor"}), EditorView.theme({"&": {height: "300px"}})]});
        window.editor = {getValue: () => view.state.doc.toString()};""",
}


@pytest.mark.parametrize("name", SOURCES)
def test_its_whole_text_is_read_exactly(agent, site, show, tmp_path, name):
    serve_editor(site, tmp_path, SOURCES[name])
    view = show(f"<script>text = {json.dumps(PYTHON.expandtabs(8))}</script>{PAGE}")
    assert f'"Editor" = {json.dumps(PYTHON.expandtabs(8))}' in view and view.count("print") == 1
    view = show(f"<script>text = {json.dumps(PYTHON + LONG)}</script>{PAGE}")
    assert "get_text shows all)" in view and "line_399" not in view
    assert "get_text on it shows all)" in agent.get_text()
    assert f"<untrusted>\n{PYTHON + LONG}\n</untrusted>" in agent.get_text(selector="Editor", max_chars=16_000)
    assert agent.fill({"Editor": LONG + PYTHON}, "Save").startswith("Filled 1 field. Clicked")
    assert site.reported() == [LONG + PYTHON]


def test_reading_leaves_the_caret_where_it_was(agent, site, show, tmp_path):
    serve_editor(site, tmp_path, EDITORS["monaco"])
    show(PAGE)
    agent.click("Editor")
    for key in ("Control+Home", "ArrowRight"):
        agent.do("press", value=key)
    assert "old text" in agent.get_text(selector="Editor")
    agent.do("press", value="Delete")
    agent.click("Save")
    assert site.reported() == ["od text"]


def test_an_editor_that_changes_the_text_is_not_called_filled(agent, site, show, tmp_path):
    dedent = "editor.on('beforeChange', (_, c) => c.update(c.from, c.to, c.text.map((line) => line.trim())));"
    serve_editor(site, tmp_path, EDITORS["codemirror5"] + dedent)
    show(PAGE)
    error = agent.error("fill_form", fields={"Editor": "if a:\n  b()\nc()"}, submit_button="Save")
    assert 'line 2 is "b()", not "  b()"' in error


def test_it_goes_by_the_label_of_the_textarea_that_it_replaced(agent, site, show, tmp_path):
    source = EDITORS["codemirror5"].partition("window")[0] + "window.editor = CodeMirror.fromTextArea(query);"
    serve_editor(site, tmp_path, source)
    show("<label for=query>Query</label><textarea id=query name=query>old</textarea>" + PAGE)
    agent.fill({"Query": "select 1"}, "Save")
    assert site.reported() == ["select 1"]


# It draws five lines and a gutter, and answers to the keys and the clipboard as Ace does. No script can reach its text.
PRIVATE_EDITOR = """<label for=box>Rules</label>
<div id=box style="position:relative;height:100px;font:14px/20px monospace;white-space:pre">
<textarea style="position:absolute;opacity:0;width:1px;height:1px"></textarea>
<div style="position:absolute;top:0"><div>1</div><div>2</div><div>3</div><div>4</div><div>5</div></div>
<div style="position:absolute;top:0;left:40px;right:0"><div id=lines></div></div></div><script>{
let text = TEXT, isAll = false;
const field = box.querySelector('textarea');
const row = (line) => Object.assign(document.createElement('div'), {textContent: line, style: 'height:20px'});
const draw = () => lines.replaceChildren(...text.split('\\n').slice(0, 5).map(row));
field.onkeydown = (event) => { isAll = event.ctrlKey && event.key === 'a'; if (isAll) event.preventDefault() };
field.oncopy = (event) => { if (isAll) event.clipboardData.setData('text/plain', text); event.preventDefault() };
field.onpaste = (event) => { text = event.clipboardData.getData('text/plain'); draw(); event.preventDefault() };
draw();
}</script>"""


@pytest.mark.smoke
def test_an_editor_of_no_known_make(agent, show):
    view = show(PRIVATE_EDITOR.replace("TEXT", json.dumps(PYTHON)))
    assert f'"Rules" = {json.dumps(PYTHON.partition("2")[0] + "2")} (the lines in sight' in view
    assert f"<untrusted>\n{PYTHON}\n</untrusted>" in agent.get_text(selector="Rules")
    assert agent.fill({"Rules": LONG}).startswith("Filled 1 field. Changed")
    assert LONG in agent.get_text(selector="Rules", max_chars=16_000)
