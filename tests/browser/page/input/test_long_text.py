"""Text of up to 100,000 characters is entered whole, and more is refused."""

import pytest

TEXT = "".join(f"Line {n:05} of a long text, and some more words on it\n" for n in range(2000))[:100_000]
FIELDS = {
    "textarea": "<textarea id=f aria-label=Body></textarea>",
    "rich": "<div id=f contenteditable aria-label=Body style='height:200px;overflow:auto'></div>",
}
SEND = "<button onclick=\"fetch('/save', {method: 'POST', body: f.value ?? f.innerText})\">Save</button>"


@pytest.mark.parametrize("name", FIELDS)
def test_the_longest_text_arrives_whole(agent, site, show, name):
    assert len(TEXT) == 100_000
    show(FIELDS[name] + SEND)
    reply = agent.fill({"Body": TEXT}, "Save")
    assert reply.startswith("Filled 1 field. Clicked") and "100000 characters" in reply
    assert site.hits("/save")[0].body.decode() == TEXT


def test_a_longer_one_is_refused_in_plain_words(agent, show):
    show(FIELDS["textarea"])
    error = agent.error("fill_form", fields={"Body": TEXT + "!"})
    assert "fields: string should have at most 100000 characters. " in error and "boolean" not in error
    assert "at most 100000 characters" in agent.error("type_text", selector="Body", text=TEXT + "!")
