# https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools
messages: anthropic
takes_examples: true
