# OpenAI without `strict`. No template writes this mode, so it is not a provider of its own.
# https://github.com/github/github-mcp-server/issues/1548
refuses_at_root: [anyOf, oneOf, allOf, enum, not]
needs_root_properties: true
needs_items: true
# https://github.com/modelcontextprotocol/servers/issues/799
longest_description: 1024
limits:
  tools: 128
risks:
  # Its server takes this shape, and compiles each schema into a grammar.
  # https://github.com/ggml-org/llama.cpp/blob/master/grammars/README.md
  length: [1999, llama.cpp may fail to compile it]
  unanchored_patterns: [0, llama.cpp may refuse the request]
