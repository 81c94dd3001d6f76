# Converse with `strict`. No template writes this mode, so it is not a provider of its own.
# It takes the lengths of text, and otherwise refuses what Anthropic's strict mode does:
# https://github.com/BerriAI/litellm/pull/39115
like: anthropic-strict
messages: bedrock
drops: [minimum, maximum, maxItems]
tool_name: '[A-Za-z0-9_-]{1,64}'
needs_description: true
