# https://modelcontextprotocol.io/specification/2026-07-28/server/tools
messages: mcp
tool_name: '[A-Za-z0-9_.-]{1,128}'
# Before 2026-07-28 the protocol allowed no other, and clients of those versions refuse the list.
needs_object_output: true
# A server does not choose its host or its model.
risks:
  schema_bytes: [5000, Codex strips the description of every parameter]
  instructions: [4096, Claude Code cuts them short]
  length: [1999, llama.cpp may fail to compile it]
  unanchored_patterns: [0, llama.cpp may refuse the request]
