// The ways in which a scenario's spans reach the engine.
import { Engine, type EngineEvent, type RuleSet, type Settings } from "@railspan/core";
import { type Decoded, decodeJsonTraces, decodeProtobufTraces, parseRequest } from "@railspan/otlp";
import {
  EPOCH_MS,
  inBatches,
  Random,
  type TestSpan,
  toJsonRequest,
  toProtobufRequest,
} from "@railspan/testing";
import fc from "fast-check";

export interface Batch {
  readonly atMs: number;
  readonly spans: readonly TestSpan[];
  readonly isJson?: boolean;
}

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

export function decode({ spans, isJson }: Omit<Batch, "atMs">): Decoded {
  return isJson
    ? decodeJsonTraces(parseRequest(JSON.stringify(toJsonRequest(spans))))
    : decodeProtobufTraces(toProtobufRequest(spans));
}

/** An event, and how many batches the engine had been given by then. */
export type Heard = EngineEvent & { readonly batchCount: number };

/** Everything the engine says until it has nothing left to wait for. */
export function stream(rules: RuleSet, batches: readonly Batch[], settings?: Partial<Settings>): Heard[] {
  const events: Heard[] = [];
  let batchCount = 0;
  const engine = new Engine(rules, (event) => events.push({ ...event, batchCount }), settings);
  for (const batch of batches) {
    engine.advance(EPOCH_MS + batch.atMs);
    batchCount++;
    engine.ingest(decode(batch), EPOCH_MS + batch.atMs);
  }
  engine.advance(EPOCH_MS + 100 * DAY_MS);
  return events;
}

export const SETTINGS = {
  defaults: {},
  "conversations stay open": { conversationIdleMs: DAY_MS },
  "runs stay open": { idleMs: DAY_MS, conversationIdleMs: MINUTE_MS },
} satisfies Record<string, Partial<Settings>>;

export const disorder = fc.record(
  {
    order: fc.constantFrom("by end", "reversed", "a few late", "shuffled"),
    largestBatch: fc.constantFrom(1000, 8, 3, 1),
    percentResent: fc.constantFrom(0, 20),
    percentJson: fc.constantFrom(0, 0, 30, 100),
    longestPauseMs: fc.constantFrom(0, 3000, 8000, 15 * MINUTE_MS, 45 * MINUTE_MS),
    settings: fc.constantFrom("defaults", "conversations stay open", "runs stay open"),
    seed: fc.nat(999),
  },
  { noNullPrototype: true },
);

type Disorder = typeof disorder extends fc.Arbitrary<infer T> ? T : never;

export function inDisorder(spans: readonly TestSpan[], how: Disorder): Batch[] {
  const random = new Random(String(how.seed));
  const queue = arranged(spans, how.order, random);
  for (const span of spans)
    if (random.chance(how.percentResent)) queue.splice(random.below(queue.length + 1), 0, span);

  // The law holds within retention. By default, spans without a conversation id are kept for half an hour.
  const isKeptLong =
    how.settings !== "defaults" || spans.every(({ attributes }) => attributes["gen_ai.conversation.id"]);
  const latestMs = isKeptLong ? DAY_MS / 2 : 29 * MINUTE_MS;
  const withSteps = new Set<string>();
  const plainSinceMs = new Map<string, number>();
  let atMs = 0;
  return inBatches(queue, () => 1 + random.below(how.largestBatch)).map((batch) => {
    const pauseMs = random.chance(50) ? random.below(how.longestPauseMs + 1) : 0;
    // A trace that shows no agent activity yet is kept for a minute.
    atMs = Math.min(atMs + pauseMs, latestMs, Math.min(...plainSinceMs.values()) + MINUTE_MS - 1);
    for (const { traceId, name } of batch) {
      if (!name.startsWith("POST")) withSteps.add(traceId);
      if (withSteps.has(traceId)) plainSinceMs.delete(traceId);
      else if (!plainSinceMs.has(traceId)) plainSinceMs.set(traceId, atMs);
    }
    return { atMs, spans: batch, isJson: random.chance(how.percentJson) };
  });
}

function arranged(spans: readonly TestSpan[], order: Disorder["order"], random: Random): TestSpan[] {
  const byEnd = spans.toSorted((a, b) => a.endMs - b.endMs);
  if (order === "by end") return byEnd;
  if (order === "reversed") return byEnd.toReversed();
  if (order === "shuffled") return random.shuffled(spans);
  const late = byEnd.filter(() => random.chance(15));
  return [...byEnd.filter((span) => !late.includes(span)), ...random.shuffled(late)];
}

const exporter = fc.record(
  { everyMs: fc.constantFrom(5000, 1000, 1), phaseMs: fc.nat(4999), isJson: fc.boolean() },
  { noNullPrototype: true },
);

/** One for the agent's process and one for the second. */
export const exporters = fc.tuple(exporter, exporter);

type Exporters = typeof exporters extends fc.Arbitrary<infer T> ? T : never;

/** Each span goes in its process's first flush after it ends. */
export function asExported(spans: readonly TestSpan[], processes: Exporters): Batch[] {
  const batches = processes.flatMap(({ everyMs, phaseMs, isJson }, index) => {
    const own = spans
      .filter(({ service }) => Number(service !== undefined) === index)
      .toSorted((a, b) => a.endMs - b.endMs);
    const flushOf = ({ endMs }: TestSpan): number =>
      Math.ceil((endMs - phaseMs) / everyMs) * everyMs + phaseMs;
    return [...new Set(own.map(flushOf))].map((atMs) => ({
      atMs,
      isJson,
      spans: own.filter((span) => flushOf(span) === atMs),
    }));
  });
  return batches.toSorted((a, b) => a.atMs - b.atMs);
}
