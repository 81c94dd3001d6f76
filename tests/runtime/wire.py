"""Each provider's messages as its API reference lays them out, and a server that sends them."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

TOWN_HALL = {"type": "Point", "coordinates": [-3.19, 55.95], "epsg": 4326}
NEAR = {"layer": "hydrants", "region": TOWN_HALL, "predicate": "dwithin", "radius_m": 200}
TOO_FAR = NEAR | {"radius_m": 200_000}
MATCHED = 9
SIGNATURE = "c2lnbmVk"

SHAPES = {"anthropic-strict": "anthropic", "gemini-openapi": "gemini"}
USUAL = object()
INCOMPLETE = ["max_output_tokens", "max_messages", "content_filter", "steered"]
INCOMPLETE += ["reasoning_deadline_exceeded"]
MODELS = ["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock", "mistral", "ollama"]
MODELS += [*SHAPES, "gemini-interactions"]


def spelt(provider, arguments):
    """A call of spatial_query as a model that follows the provider's schema writes it."""
    if provider.startswith("openai"):
        return dict.fromkeys(["where", "among_ref", "limit", "offset"]) | arguments
    if provider == "gemini-openapi":
        return arguments | {"region": arguments["region"] | {"epsg": "4326"}}
    return arguments


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def response(provider, calls, text="Let me look.", stop=USUAL):
    """A model's turn. Each call is (id, tool, arguments)."""

    def reason(with_calls, without):
        return (with_calls if calls else without) if stop is USUAL else stop

    match SHAPES.get(provider, provider):
        case "openai-chat" | "mistral":
            uses = [
                {"id": i, "type": "function", "function": {"name": n, "arguments": _text(a)}}
                for i, n, a in calls
            ]
            message = {"role": "assistant", "content": text, "tool_calls": uses or None}
            choice = {"index": 0, "message": message, "finish_reason": reason("tool_calls", "stop")}
            return {
                "id": "r",
                "object": "chat.completion",
                "created": 0,
                "model": "m",
                "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
                "choices": [choice],
            }
        case "openai-responses":
            said = [{"type": "output_text", "text": text, "annotations": []}]
            output = [{"type": "message", "id": "m", "role": "assistant", "content": said}]
            for i, n, a in calls:
                item = {"type": "function_call", "id": f"fc_{i}", "call_id": i}
                output.append(item | {"name": n, "arguments": _text(a)})
            status = {"status": reason("completed", "completed")}
            if stop in INCOMPLETE:
                status = {"status": "incomplete", "incomplete_details": {"reason": stop}}
            usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
            return {"id": "r", "object": "response", "output": output, "usage": usage, **status}
        case "anthropic":
            uses = [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls]
            return {
                "id": "r",
                "type": "message",
                "role": "assistant",
                "content": [{"type": "text", "text": text}, *uses],
                "stop_reason": reason("tool_use", "end_turn"),
                "usage": {"input_tokens": 1, "output_tokens": 1},
            }
        case "gemini":
            uses = [
                {"functionCall": {"id": i, "name": n, "args": a}, "thoughtSignature": SIGNATURE}
                for i, n, a in calls
            ]
            content = {"role": "model", "parts": [{"text": text}, *uses]}
            candidate = {"content": content, "finishReason": reason("STOP", "STOP")}
            usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
            return {"candidates": [candidate], "usageMetadata": usage}
        case "gemini-interactions":
            steps = [{"type": "model_output", "content": [{"type": "text", "text": text}]}]
            steps += [
                {"type": "function_call", "id": i, "name": n, "arguments": a} for i, n, a in calls
            ]
            usage = {"total_input_tokens": 1, "total_output_tokens": 1, "total_tokens": 2}
            status = reason("requires_action", "completed")
            return {"id": "r", "status": status, "steps": steps, "usage": usage}
        case "bedrock" | "bedrock-text":
            uses = [{"toolUse": {"toolUseId": i, "name": n, "input": a}} for i, n, a in calls]
            message = {"role": "assistant", "content": [{"text": text}, *uses]}
            usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
            stopped = reason("tool_use", "end_turn")
            return {"output": {"message": message}, "stopReason": stopped, "usage": usage}
        case "ollama":
            uses = [{"id": i, "function": {"name": n, "arguments": a}} for i, n, a in calls]
            message = {"role": "assistant", "content": text, "tool_calls": uses or None}
            ending = {"done": True, "done_reason": reason("stop", "stop")}
            return {
                "model": "m",
                "message": message,
                "prompt_eval_count": 1,
                "eval_count": 1,
                **ending,
            }


def results(provider, messages):
    """(id, answer) for each result in `messages`, once its shape and error marker are checked."""
    shape, found = SHAPES.get(provider, provider), []
    if shape in ("anthropic", "gemini", "bedrock", "bedrock-text"):
        (turn,) = messages
        assert turn["role"] == "user"
        messages = turn["parts" if shape == "gemini" else "content"]
    for each in messages:
        call_id, answer, marked = _result(shape, each)
        assert marked in (None, answer["status"] != "ok")
        found.append((call_id, answer))
    return found


def _result(shape, sent):
    match shape, sent:
        case "openai-chat" | "mistral", {"role": "tool", "tool_call_id": i, "content": text}:
            return i, json.loads(text), None
        case "ollama", {"role": "tool", "tool_name": str(), "content": text}:
            return sent.get("tool_call_id"), json.loads(text), None
        case "openai-responses", {"type": "function_call_output", "call_id": i, "output": text}:
            return i, json.loads(text), None
        case "anthropic", {"type": "tool_result", "tool_use_id": i, "content": text}:
            return i, json.loads(text), sent.get("is_error", False)
        case "gemini", {"functionResponse": {"id": i, "name": str(), "response": body}}:
            ((key, answer),) = body.items()
            return i, answer, {"output": False, "error": True}[key]
        case "bedrock", {"toolResult": {"toolUseId": i, "content": [{"json": answer}]} as body}:
            return i, answer, body.get("status") == "error"
        case "bedrock-text", {"toolResult": {"toolUseId": i, "content": [{"text": text}]}}:
            return i, json.loads(text), None
        case "gemini-interactions", {"type": "function_result", "call_id": i, "result": text}:
            return i, json.loads(text), sent.get("is_error", False)
    raise AssertionError(f"not a result for {shape}: {sent}")


def give_dummy_aws_settings(monkeypatch):
    """With these, botocore looks nowhere else for credentials."""
    for name, value in {
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "DEFAULT_REGION": "eu-west-2",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)


class Model(HTTPServer):
    """Gives its `replies` in turn, and keeps the body of each request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Replier)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.requests = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Replier(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(sent))
        body = json.dumps(self.server.replies.pop(0)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
