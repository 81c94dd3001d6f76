# `parametersJsonSchema`, as the google-genai SDK documents it.
messages: gemini
limits:
  tools: 512
  levels: 32
tool_name: '[A-Za-z_][A-Za-z0-9_.:-]{0,127}'
risks:
  # https://github.com/googleapis/python-genai/issues/2170
  total_max_items: [960, Gemini may refuse the request]
  # https://github.com/googleapis/python-genai/issues/2133 has the symptom; LiteLLM keeps under this.
  total_enum_bytes: [2000, Gemini may refuse the request in mode ANY]
