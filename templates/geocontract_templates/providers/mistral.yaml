messages: mistral
