# Strict mode: https://developers.openai.com/api/docs/guides/structured-outputs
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
