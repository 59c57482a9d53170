import { calcPrice, findProvider, type ModelPrice, type PriceCalculation } from "@pydantic/genai-prices";
import * as z from "zod";
import type { Observation, Usage } from "./dialects/observation.ts";
import { globMatcher } from "./values/glob.ts";
import { NO_USAGE, Unknown } from "./values/unknown.ts";
import { keyedObject } from "./yaml-file.ts";

const usdPerMillion = z.number().nonnegative();

/** US dollars per million tokens, by model name or glob. */
export const priceOverridesSchema = z.record(
  z.string(),
  keyedObject({
    input: usdPerMillion,
    output: usdPerMillion,
    cache_read: usdPerMillion.optional(),
    cache_write: usdPerMillion.optional(),
  }),
);

export type PriceOverrides = z.infer<typeof priceOverridesSchema>;

/** The table's prices change on date and half-hour boundaries. */
const PRICE_PERIOD_MS = 30 * 60_000;
const MAX_CACHED_MODELS = 1000;

interface CachedPrice {
  readonly provider: string | undefined;
  /** Undefined where the price does not depend on the time. */
  readonly period: number | undefined;
  readonly price: ModelPrice | Unknown;
}

/** Prices model calls from the user's overrides, else from the table of @pydantic/genai-prices. */
export class Pricing {
  readonly #overrides: { matches: (model: string) => boolean; price: ModelPrice }[];
  /** A lookup in the table costs several times a whole span, so its rates are kept per model. */
  readonly #cache = new Map<string, CachedPrice[]>();

  constructor(overrides: PriceOverrides = {}) {
    this.#overrides = Object.entries(overrides).map(([pattern, price]) => ({
      matches: globMatcher([pattern]),
      price: {
        input_mtok: price.input,
        output_mtok: price.output,
        cache_read_mtok: price.cache_read,
        cache_write_mtok: price.cache_write,
      },
    }));
  }

  costUsd(call: Observation, { input, output, cacheRead, cacheWrite }: Usage): number | Unknown {
    if (input === undefined || output === undefined) return NO_USAGE;
    const price = this.#override(call) ?? this.#listed(call);
    if (price instanceof Unknown) return price;
    const inputRate = rateAt(price.input_mtok, input) ?? 0;
    const microUsd =
      (input - cacheRead - cacheWrite) * inputRate +
      cacheRead * (rateAt(price.cache_read_mtok, input) ?? inputRate) +
      cacheWrite * (rateAt(price.cache_write_mtok, input) ?? inputRate) +
      output * (rateAt(price.output_mtok, input) ?? 0);
    return microUsd / 1e6 + (rateAt(price.requests_kcount, input) ?? 0) / 1000;
  }

  /** An override may name the model that was asked for, or the dated one that answered. */
  #override({ name, generation }: Observation): ModelPrice | undefined {
    return this.#overrides.find(({ matches }) => matches(generation?.model ?? name) || matches(name))?.price;
  }

  #listed({ generation, startMs }: Observation): ModelPrice | Unknown {
    const model = generation?.model ?? "";
    const provider = generation?.provider;
    const period = Math.floor(startMs / PRICE_PERIOD_MS);
    const cached = this.#cache.get(model) ?? [];
    const hit = cached.find((entry) => entry.provider === provider && (entry.period ?? period) === period);
    if (hit) return hit.price;

    const found = lookUp(model, provider, new Date(startMs));
    const price =
      found?.model_price ??
      new Unknown("price_not_found", `no price is known for the model "${model.slice(0, 100)}"`, {
        mayArriveLater: false,
      });
    if (this.#cache.size >= MAX_CACHED_MODELS) this.#cache.clear();
    const entry = { provider, period: Array.isArray(found?.model.prices) ? period : undefined, price };
    this.#cache.set(model, [entry, ...cached.slice(0, 7)]);
    return price;
  }
}

function lookUp(model: string, provider: string | undefined, timestamp: Date): PriceCalculation | null {
  // Producers also put a framework's name there, or the provider in front of the model.
  const providerId = provider !== undefined && findProvider({ providerId: provider }) ? provider : undefined;
  const bareModel = model.slice(model.lastIndexOf("/") + 1);
  return calcPrice({}, model, { providerId, timestamp }) ?? calcPrice({}, bareModel, { timestamp });
}

/** A tiered price applies to the whole call once its input passes the tier's start. */
function rateAt(rate: ModelPrice[string], inputTokens: number): number | undefined {
  if (typeof rate !== "object") return rate;
  return rate.tiers.findLast((tier) => inputTokens > tier.start)?.price ?? rate.base;
}
