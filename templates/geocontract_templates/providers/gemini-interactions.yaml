# The Interactions API, whose `parameters` is JSON Schema.
like: gemini
messages: gemini-interactions
