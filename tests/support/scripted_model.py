"""An OpenAI-compatible server that answers as a test tells it to."""

import json
import re

from tests.support.site import Site

USAGE = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}


class ScriptedModel(Site):
    """Each answer is text, data, a status, or a function of the prompt that gives one. None never answers."""

    def __init__(self):
        super().__init__()
        self.answers, self.asked = [], []
        self.routes["/v1/chat/completions"] = self._answer
        self.flags = ("--model", "scripted", "--model-url", f"{self.url}/v1", "--model-price", "1,10")

    def will_say(self, *answers):
        self.answers, self.asked = list(answers), []

    @property
    def everything_seen(self):
        return json.dumps(self.asked, ensure_ascii=False)

    def _answer(self, request):
        self.asked.append(body := json.loads(request.body))
        answer = self.answers.pop(0) if self.answers else 400
        if callable(answer):
            content = next(message for message in body["messages"] if message["role"] == "user")["content"]
            answer = answer(content if isinstance(content, str) else content[0]["text"])
        if answer is None:
            return request.hold()
        headers = {"Content-Type": "application/json", "Retry-After-Ms": 1}
        if isinstance(answer, int):
            return request.reply(b'{"error": {"message": "no"}}', answer, headers)
        message = {"role": "assistant", "content": answer if isinstance(answer, str) else json.dumps(answer)}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "choices": choices}
        request.reply(json.dumps(reply | {"usage": USAGE}).encode(), 200, headers)


def ref_in(prompt, line, name):
    """The ref of a control on the prompt's first line that has the text `line`."""
    text = next(text for text in prompt.splitlines() if line in text and f'"{name}"' in text)
    return re.search(rf'(e\d+) \w+ "{re.escape(name)}"', text)[1]


def action(verb, name, value="", line=""):
    return lambda prompt: {"actions": [{"verb": verb, "ref": ref_in(prompt, line, name), "value": value}]}
