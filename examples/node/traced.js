// An agent on the OpenTelemetry Node SDK. Measure it through the receiver:
//
//   OPENAI_BASE_URL=http://127.0.0.1:8765/v1 stagebar run -- node traced.js
import { setTimeout as sleep } from "node:timers/promises";
import { trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { ask } from "./plain.js";

const sdk = new NodeSDK({ serviceName: "node-agent", resourceDetectors: [] });
sdk.start();

function traced(name, attributes, work) {
  return trace.getTracer("agent").startActiveSpan(name, { attributes }, (span) => work(span).finally(() => span.end()));
}

function chat(content) {
  return traced("chat test-model", { "gen_ai.operation.name": "chat", "gen_ai.input.messages": content }, async (span) => {
    const usage = await ask(content);
    span.setAttributes({ "gen_ai.usage.input_tokens": usage.prompt_tokens, "gen_ai.usage.output_tokens": usage.completion_tokens });
  });
}

await traced("turn", {}, async () => {
  await chat("plan the change");
  for (const name of ["search", "fetch"]) {
    await traced(`execute_tool ${name}`, { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name }, () => sleep(100));
  }
  await chat("sum it up");
});
await sdk.shutdown(); // Without this, Node exits before the spans are sent.
