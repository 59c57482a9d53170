import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { totalsOf } from "@railspan/core";
import { EPOCH_MS, TraceBuilder } from "@railspan/testing";
import { expect, test } from "vitest";
import { compile, judge } from "./harness.ts";

const { pricing } = compile("rules: []");

function costOf(model, provider, usage) {
  const attributes = {
    "gen_ai.provider.name": provider,
    "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
    "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
  };
  const span = new TraceBuilder().llm({
    model,
    tokens: [usage.input_tokens, usage.output_tokens],
    attributes,
  });
  return totalsOf(judge("rules: []", [span])[0].steps, pricing).costUsd;
}

test.each(["openai", "anthropic", "google", "aws", "deepseek", "perplexity"])(
  "costs of %s's models equal the price library's own",
  (providerId) => {
    let compared = 0;
    for (const { id } of findProvider({ providerId }).models) {
      for (const input_tokens of [5000, 300_000]) {
        const usage = { input_tokens, output_tokens: 700, cache_read_tokens: 3000, cache_write_tokens: 1000 };
        const expected = calcPrice(usage, id, { providerId, timestamp: new Date(EPOCH_MS) });
        if (!expected) continue;
        expect(costOf(id, providerId, usage), id).toBeCloseTo(expected.total_price, 9);
        compared++;
      }
    }
    expect(compared).toBeGreaterThan(4);
  },
);

test("a framework's name as the provider, or the provider in front of the model, still finds the price", () => {
  const usage = { input_tokens: 1e6, output_tokens: 0 };
  expect(costOf("gpt-4o-mini", "strands-agents", usage)).toBe(0.15);
  expect(costOf("openai/gpt-4o-mini", "litellm-proxy", usage)).toBe(0.15);
});
