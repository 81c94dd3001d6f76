like: openai-chat
messages: openai-responses
