// Nearly every conversation gets no span after its root. Holding its steps and indexes through the
// wait would cost more in garbage collection than judging it did. So it is played to its end on a
// clock of its own, and only the resulting events and the spans as they were sent are kept. If a span
// does come, the conversation is rebuilt from those, which gives the same state: findings depend
// only on the set of spans.
import type { Span } from "../span.ts";
import type { Tape } from "./arena.ts";
import type { Conversation } from "./conversation.ts";
import type { Delivery, Emit, Evaluator } from "./evaluator.ts";
import type { EngineEvent, Finding, Verdict } from "./report.ts";
import type { Alarm, Timers } from "./timers.ts";

const DORMANT_BYTES = 1000;
const FINDING_BYTES = 500;

interface KeptTrace {
  readonly id: string;
  readonly lastSpanAtMs: number;
  readonly tape: Tape;
}

/** A finding (undefined if retracted), a run's verdict, or that a run's task was counted. */
type Told = Finding | Verdict | "task" | undefined;

interface Scheduled {
  readonly atMs: number;
  readonly key: string;
  readonly told: Told;
  /** Let go once it is played. */
  event: EngineEvent | undefined;
}

export class Dormant {
  readonly id: string | undefined;
  readonly traces: readonly KeptTrace[];
  readonly lastSpanAtMs: number;
  /** What has been said and, from `playedCount` on, what will be unless a span comes first. */
  readonly script: Scheduled[];
  playedCount: number;
  bytes = DORMANT_BYTES;
  alarm: Alarm | undefined;

  constructor(
    { id, lastSpanAtMs }: Conversation,
    traces: readonly KeptTrace[],
    script: Scheduled[],
    playedCount: number,
  ) {
    this.id = id;
    this.traces = traces;
    this.lastSpanAtMs = lastSpanAtMs;
    this.script = script;
    this.playedCount = playedCount;
  }

  /** Undefined once there is nothing left to say. */
  get nextEventAtMs(): number | undefined {
    return this.script[this.playedCount]?.atMs;
  }
}

/** The conversations that are put away, and the way back for them. */
export class Dormancy {
  /** Oldest first. */
  readonly all = new Set<Dormant>();
  retainedBytes = 0;
  readonly #evaluator: Evaluator;
  readonly #timers: Timers;
  readonly #observe: (spans: readonly Span[]) => Delivery["observations"];
  readonly #byTrace = new Map<string, Dormant>();
  readonly #byName = new Map<string, Dormant>();

  constructor(
    evaluator: Evaluator,
    timers: Timers,
    observe: (spans: readonly Span[]) => Delivery["observations"],
  ) {
    this.#evaluator = evaluator;
    this.#timers = timers;
    this.#observe = observe;
  }

  withTrace(traceId: string): Dormant | undefined {
    return this.#byTrace.get(traceId);
  }

  named(conversationId: string): Dormant | undefined {
    return this.#byName.get(conversationId);
  }

  /** Returns undefined if the conversation's spans were not all kept. */
  putAway(conversation: Conversation): Dormant | undefined {
    const awake =
      conversation.runs.length === 1
        ? conversation.runs[0]!.traces
        : conversation.runs.flatMap((run) => run.traces);
    if (!awake.every(({ tape }) => tape)) return undefined;
    const traces = awake.map(({ id, lastSpanAtMs, tape }) => ({ id, lastSpanAtMs, tape: tape! }));
    for (const trace of awake) trace.tape = undefined;
    const script = saidSoFar(conversation);
    const playedCount = script.length;
    this.#aside(
      (event, key) => script.push(schedule(this.#timers.nowMs, key, event)),
      () => {
        for (const sleeper of conversation.sleepers) this.#timers.bring(sleeper);
        this.#timers.runUntil(Infinity, (sleeper) => this.#evaluator.wake(sleeper));
      },
    );
    const dormant = new Dormant(conversation, traces, [...script], playedCount);
    this.#evaluator.store.remove(conversation);
    this.#register(dormant);
    return dormant;
  }

  /** Says what has come due. */
  play(dormant: Dormant): void {
    while ((dormant.nextEventAtMs ?? Infinity) <= this.#timers.nowMs) {
      const next = dormant.script[dormant.playedCount++]!;
      if (next.event) this.#evaluator.emit(next.event, next.key);
      next.event = undefined;
    }
  }

  /** Rebuilds the conversation as it would be had it never been put away. */
  revive(dormant: Dormant): Conversation {
    this.play(dormant);
    const evaluator = this.#evaluator;
    const { nowMs } = this.#timers;
    this.#aside(
      () => {},
      () => {
        for (const { id, lastSpanAtMs, tape } of dormant.traces.toSorted(
          (a, b) => a.lastSpanAtMs - b.lastSpanAtMs,
        )) {
          this.#timers.nowMs = lastSpanAtMs;
          evaluator.ingest([{ traceId: id, observations: this.#observe(tape.readSpans()), copy: undefined }]);
          evaluator.store.giveTape(id, tape);
        }
        this.#timers.runUntil(nowMs, (sleeper) => evaluator.wake(sleeper));
      },
    );
    this.#unregister(dormant);
    const { conversation } = evaluator.store.traces.get(dormant.traces[0]!.id)!.run!;
    this.#restore(
      conversation,
      new Map(dormant.script.slice(0, dormant.playedCount).map(({ key, told }) => [key, told])),
    );
    // Left queued, its findings would be sent unheard while the next conversation is rebuilt.
    evaluator.flush();
    return conversation;
  }

  remove(dormant: Dormant): void {
    for (const { tape } of dormant.traces) tape.free();
    this.#unregister(dormant);
  }

  #unregister(dormant: Dormant): void {
    this.#timers.cancel(dormant);
    this.all.delete(dormant);
    for (const { id } of dormant.traces) this.#byTrace.delete(id);
    if (dormant.id !== undefined) this.#byName.delete(dormant.id);
    this.retainedBytes -= dormant.bytes;
  }

  #register(dormant: Dormant): void {
    for (const { id, tape } of dormant.traces) {
      this.#byTrace.set(id, dormant);
      dormant.bytes += tape.byteLength;
    }
    if (dormant.id !== undefined) this.#byName.set(dormant.id, dormant);
    dormant.bytes += FINDING_BYTES * dormant.script.length;
    this.retainedBytes += dormant.bytes;
    this.all.add(dormant);
  }

  /** The rebuilding was silent and took its own course; what was really said takes its place. */
  #restore(conversation: Conversation, told: Map<string, Told>): void {
    for (const run of conversation.runs) {
      const verdict = told.get(run.key);
      run.reportedVerdict = typeof verdict === "string" && verdict !== "task" ? verdict : undefined;
      run.hasReportedTask = told.has(taskKey(run.key));
      for (const entry of run.entries ?? []) {
        const finding = told.get(entry.key);
        entry.inherit(typeof finding === "object" ? finding : undefined);
        told.delete(entry.key);
      }
      this.#evaluator.ledger.reconsiderAll(run);
    }
    for (const [key, finding] of told) {
      if (typeof finding === "object")
        this.#evaluator.emit({ type: "finding", change: "retracted", finding }, key);
    }
  }

  #aside(emit: Emit, work: () => void): void {
    const realEmit = this.#evaluator.emit;
    this.#evaluator.emit = emit;
    try {
      this.#timers.aside(work);
    } finally {
      this.#evaluator.emit = realEmit;
    }
  }
}

function taskKey(runKey: string): string {
  return `task of ${runKey}`;
}

function schedule(atMs: number, key: string, event: EngineEvent): Scheduled {
  if (event.type === "task") return { atMs, key: taskKey(key), told: "task", event };
  if (event.type === "finding")
    return { atMs, key, told: event.change === "retracted" ? undefined : event.finding, event };
  return { atMs, key, told: event.type === "run_closed" ? event.summary.verdict : event.verdict, event };
}

function saidSoFar({ runs }: Conversation): Scheduled[] {
  const said: Scheduled[] = [];
  const note = (key: string, told: Told): number =>
    said.push({ atMs: -Infinity, key, told, event: undefined });
  for (const run of runs) {
    if (run.reportedVerdict) note(run.key, run.reportedVerdict);
    if (run.hasReportedTask) note(taskKey(run.key), "task");
    for (const entry of run.entries ?? []) if (entry.sent) note(entry.key, entry.sent);
  }
  return said;
}
