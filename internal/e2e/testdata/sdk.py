"""Plays a streamed tool loop through an official SDK, which reads its base URL from the environment.

Usage: sdk.py chat|responses|messages MODEL PROMPT

The history is kept in a file between runs.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

History = list[dict[str, Any]]

SAVED = Path("history.json")
RULES = Path("AGENTS.md").read_text()
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


def read_file(arguments: dict[str, Any]) -> str:
    return Path(arguments["path"]).read_text()


def chat(model: str, history: History) -> str:
    from openai import OpenAI

    client = OpenAI()
    tools = [{"type": "function", "function": {"name": "read_file", "parameters": SCHEMA}}]
    while True:
        messages = [{"role": "system", "content": RULES}, *history]
        with client.chat.completions.stream(model=model, messages=messages, tools=tools) as stream:
            said = stream.get_final_completion().choices[0].message
        history.append(said.to_dict(exclude_none=True))
        if not said.tool_calls:
            return said.content or ""
        for call in said.tool_calls:
            history.append({"role": "tool", "tool_call_id": call.id, "content": read_file(json.loads(call.function.arguments))})


def responses(model: str, history: History) -> str:
    from openai import OpenAI

    client = OpenAI()
    tools = [{"type": "function", "name": "read_file", "parameters": SCHEMA}]
    while True:
        *_, last = client.responses.create(model=model, instructions=RULES, input=history, tools=tools, stream=True)
        history += [item.to_dict() for item in last.response.output]
        calls = [item for item in last.response.output if item.type == "function_call"]
        if not calls:
            return last.response.output_text
        for call in calls:
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": read_file(json.loads(call.arguments))})


def messages(model: str, history: History) -> str:
    from anthropic import Anthropic

    client = Anthropic()
    tools = [{"name": "read_file", "input_schema": SCHEMA}]
    while True:
        with client.messages.stream(model=model, max_tokens=1024, system=RULES, messages=history, tools=tools) as stream:
            said = stream.get_final_message().content
        history.append({"role": "assistant", "content": [block.to_dict(exclude_none=True) for block in said]})
        calls = [block for block in said if block.type == "tool_use"]
        if not calls:
            return "".join(block.text for block in said if block.type == "text")
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": read_file(call.input)} for call in calls]
        history.append({"role": "user", "content": results})


def main() -> None:
    loops: dict[str, Callable[[str, History], str]] = {"chat": chat, "responses": responses, "messages": messages}
    api, model, prompt = sys.argv[1:]
    history: History = json.loads(SAVED.read_text()) if SAVED.exists() else []
    history.append({"role": "user", "content": prompt})
    print(loops[api](model, history))
    SAVED.write_text(json.dumps(history))


if __name__ == "__main__":
    main()
