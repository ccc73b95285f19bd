// An agent with no telemetry. Measure it through the proxy:
//
//   stagebar run --proxy OPENAI_BASE_URL=http://127.0.0.1:8765/v1 -- node plain.js
import OpenAI from "openai";

const client = new OpenAI({ apiKey: process.env.OPENAI_API_KEY ?? "none" });

export async function ask(content) {
  const stream = await client.chat.completions.create({
    model: "test-model",
    messages: [{ role: "user", content }],
    stream: true,
    stream_options: { include_usage: true },
  });
  let usage;
  for await (const chunk of stream) usage = chunk.usage ?? usage;
  console.log(`${usage.prompt_tokens} in, ${usage.completion_tokens} out`);
  return usage;
}

if (import.meta.filename === process.argv[1]) {
  await ask("plan the change");
  await ask("sum it up");
}
