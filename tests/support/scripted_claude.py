"""A stand-in for Anthropic's Messages API, whose model uses the browser toolset as a test tells it to."""

import json

from tests.support.site import Site


def text_of(result):
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


def state_of(result):
    return next(block for block in result["content"] if block["type"] == "browser_state")


class ScriptedClaude(Site):
    """`script` is a generator. It yields a tool's name and input, gets the `tool_result`, and returns the answer."""

    def __init__(self, script):
        super().__init__()
        self.script, self.asked, self.failure = script, [], None
        self.routes["/v1/messages"] = self._answer

    def __exit__(self, *error):
        super().__exit__(*error)
        if self.failure:
            raise self.failure

    def _answer(self, request):
        self.asked.append(body := json.loads(request.body))
        result = body["messages"][-1]["content"][0] if len(self.asked) > 1 else None
        try:
            name, given = self.script.send(result)
            block = {"type": "tool_use", "id": f"toolu_{len(self.asked)}", "toolset_name": "browser"}
            block |= {"name": name, "input": given}
        except StopIteration as end:
            block = {"type": "text", "text": end.value}
        except Exception as error:  # noqa: BLE001 (raised again in the test's thread)
            self.failure, block = error, {"type": "text", "text": "The script failed."}
        message = {
            "id": f"msg_{len(self.asked)}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        request.reply(json.dumps(message).encode(), 200, {"Content-Type": "application/json"})
