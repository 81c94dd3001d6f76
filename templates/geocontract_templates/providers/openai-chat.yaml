# Strict mode: https://developers.openai.com/api/docs/guides/structured-outputs
like: openai-plain
without_strict: openai-plain
messages: openai-chat
null_for_omitted: true
# These three are not on the list of supported keywords.
drops: [default, minLength, maxLength]
drops_formats: [uri]
limits:
  tools: 128
  levels: 10
  properties: 5000
  enum_values: 1000
  name_and_enum_characters: 120000
  long_enum_values: 250
  long_enum_characters: 15000
refuses: [oneOf, allOf, not, if, prefixItems, uniqueItems]
compiles: true
needs_types: true
bare_refs: true
risks:
  # https://learn.microsoft.com/en-au/azure/ai-services/openai/how-to/structured-outputs
  properties: [100, Azure OpenAI may refuse it in strict mode]
  object_levels: [5, Azure OpenAI may refuse it in strict mode]
