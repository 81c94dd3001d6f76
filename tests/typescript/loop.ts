// Runs the example of the docs with a model that makes the calls given as the second argument.
import { MockLanguageModelV3 } from "ai/test";
import { ask } from "./example.js";

const [url, script] = process.argv.slice(2) as [string, string];
const calls: [string, unknown][] = JSON.parse(script);
const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};
const model = new MockLanguageModelV3({
  doGenerate: async () => {
    const call = calls.shift();
    const toolCallId = `call-${calls.length}`;
    return {
      content: call
        ? [{ type: "tool-call", toolCallId, toolName: call[0], input: JSON.stringify(call[1]) }]
        : [{ type: "text", text: "Done." }],
      finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
      usage,
      warnings: [],
    };
  },
});
const { text } = await ask(model, url, "Which hydrants are near?");
console.log(JSON.stringify({ text, sent: model.doGenerateCalls.at(-1) }));
