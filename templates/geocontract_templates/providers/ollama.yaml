# The Python client keeps only type, items, description and enum of each parameter:
# https://github.com/ollama/ollama-python/issues/724
messages: ollama
flattens: true
drops:
  [additionalProperties, default, format, pattern, minimum, maximum, minLength, maxLength, minItems, maxItems]
tool_name: '(?s:.+)'
