# `parametersJsonSchema`, as the google-genai SDK documents it.
messages: gemini
limits:
  tools: 512
  levels: 32
