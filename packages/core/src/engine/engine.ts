import type { Observation } from "../dialects/observation.ts";
import { type Interests, observeAll } from "../dialects/observe.ts";
import type { RuleSet } from "../rules/rule-set.ts";
import type { ByteSink, Span, SpanBatch } from "../span.ts";
import { Unknown } from "../values/unknown.ts";
import { Dormancy } from "./dormancy.ts";
import { type Delivery, Evaluator } from "./evaluator.ts";
import type { EngineEvent, RunReport } from "./report.ts";
import { Retention } from "./retention.ts";
import { DEFAULT_SETTINGS, type Settings } from "./settings.ts";
import { Timers } from "./timers.ts";

const STOPPED = new Unknown("collector_stopped", "the collector stopped before the evidence was in");

/**
 * Judges runs as their spans arrive. It does no I/O and reads no clock: every call is told the time.
 * The findings that stand in the end depend only on the set of spans.
 */
export class Engine {
  readonly #interests: Interests;
  readonly #timers = new Timers();
  readonly #evaluator: Evaluator;
  readonly #dormancy: Dormancy;
  readonly #retention: Retention;

  constructor(
    rules: RuleSet,
    listener: (event: EngineEvent) => void = () => {},
    overrides: Partial<Settings> = {},
  ) {
    const settings = { ...DEFAULT_SETTINGS, ...overrides };
    this.#interests = {
      attributes: rules.attributes,
      slices: settings.slices,
      attributeNames: settings.attributeNames,
      watchesEvent: (name) => rules.watches("event", name),
    };
    this.#evaluator = new Evaluator(rules, settings, this.#timers, (event) => listener(event));
    this.#dormancy = new Dormancy(this.#evaluator, this.#timers, (spans) =>
      observeAll(spans, this.#interests),
    );
    this.#retention = new Retention(
      this.#evaluator,
      this.#dormancy,
      this.#timers,
      settings,
      rules.longestWaitMs,
    );
  }

  get stats(): { retainedBytes: number; evictedConversations: number } {
    return {
      retainedBytes: this.#retention.retainedBytes,
      evictedConversations: this.#retention.evictedCount,
    };
  }

  ingest<S extends Span>(batch: SpanBatch<S>, nowMs: number): void {
    const deliveries: Delivery[] = [];
    for (const [traceId, spans] of groupByTrace(batch.spans)) {
      const copy = batch.copy && ((sink: ByteSink) => batch.copy!(spans, sink));
      deliveries.push({ traceId, observations: observeAll(spans, this.#interests), copy });
    }
    this.#deliver(deliveries, nowMs);
  }

  /** For runs that do not come as spans, such as chat logs. */
  ingestObservations(observations: readonly Observation[], nowMs: number): void {
    const byTrace = [...groupByTrace(observations)];
    this.#deliver(
      byTrace.map(([traceId, group]) => ({ traceId, observations: group, copy: undefined })),
      nowMs,
    );
  }

  /** Lets time pass. */
  advance(nowMs: number): void {
    this.#timers.runUntil(nowMs, (sleeper) => {
      if (!this.#retention.wake(sleeper)) this.#evaluator.wake(sleeper);
    });
    this.#timers.nowMs = Math.max(this.#timers.nowMs, nowMs);
  }

  /** There are no more spans. Sends every finding, and returns every run it remembers in start order. */
  finish(): RunReport[] {
    for (const dormant of this.#dormancy.all) this.#dormancy.revive(dormant);
    const { conversations } = this.#evaluator.store;
    for (const conversation of conversations) this.#evaluator.end(conversation);
    return conversations
      .flatMap(({ runs }) => runs.filter((run) => run.isReportable))
      .toSorted((a, b) => a.first.seen.startMs - b.first.seen.startMs)
      .map((run) => this.#evaluator.reportOf(run));
  }

  /** The run that a trace belongs to, as it stands. */
  reportOf(traceId: string): RunReport | undefined {
    this.#retention.revive(this.#dormancy.withTrace(traceId));
    this.#evaluator.flush();
    const run = this.#evaluator.store.traces.get(traceId)?.run;
    return run && this.#evaluator.reportOf(run);
  }

  /** No more spans can be taken, though some may exist. What they could overturn is sent as `unknown`. */
  stop(): void {
    for (const one of [...this.#dormancy.all, ...this.#evaluator.store.conversations])
      this.#retention.forget(one, STOPPED);
  }

  #deliver(deliveries: readonly Delivery[], nowMs: number): void {
    this.#timers.nowMs = Math.max(this.#timers.nowMs, nowMs);
    const prepared: Delivery[] = [];
    for (const delivery of deliveries) {
      const whole = this.#withPast(delivery);
      if (!whole) continue;
      this.#reviveConversationsOf(whole);
      prepared.push(whole);
    }
    this.#retention.tidy(this.#evaluator.ingest(prepared));
  }

  /** Brings back what is known of the trace. Returns undefined if it has no step yet, and only sets it aside. */
  #withPast(delivery: Delivery): Delivery | undefined {
    const { traceId, observations, copy } = delivery;
    const { store } = this.#evaluator;
    if (store.traces.get(traceId)) return delivery;
    const dormant = this.#dormancy.withTrace(traceId);
    this.#retention.revive(dormant);
    if (dormant) return delivery;

    const { plain } = this.#retention;
    if (copy && observations.every(({ kind }) => kind === "other")) {
      plain.add(
        traceId,
        copy,
        observations.some(({ parentSpanId }) => parentSpanId === ""),
      );
      return undefined;
    }
    const setAside = plain.all.get(traceId);
    if (!setAside) return delivery;
    const tape = plain.take(setAside);
    store.giveTape(traceId, tape);
    return {
      traceId,
      copy,
      observations: [...observeAll(tape.readSpans(), this.#interests), ...observations],
    };
  }

  #reviveConversationsOf({ observations }: Delivery): void {
    let lastId: string | undefined;
    for (const { conversationId } of observations) {
      if (conversationId === undefined || conversationId === lastId) continue;
      this.#retention.revive(this.#dormancy.named(conversationId));
      lastId = conversationId;
    }
  }
}

function groupByTrace<T extends Pick<Span, "traceId">>(items: readonly T[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(item.traceId);
    if (group) group.push(item);
    else groups.set(item.traceId, [item]);
  }
  return groups;
}
