"""Claude's browser toolset on Tabyard: `python with_anthropic.py MODEL TASK`."""

import sys

from anthropic import Anthropic

from tabyard.anthropic import BrowserToolset
from tabyard.sync import Tabyard

model, task = sys.argv[1:]
with Tabyard() as yard:
    runner = Anthropic().beta.messages.tool_runner(
        model=model, max_tokens=4096, tools=[BrowserToolset(yard)], messages=[{"role": "user", "content": task}]
    )
    answer = runner.until_done()
print("".join(block.text for block in answer.content if block.type == "text"))
