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

interface Scheduled {
  readonly atMs: number;
  readonly event: EngineEvent;
  readonly key: string;
}

/** What the outside has been told: a finding, a run's verdict, or that a run's task was counted. */
type Told = [key: string, what: Finding | Verdict | "task" | undefined];

export class Dormant {
  readonly id: string | undefined;
  readonly traces: readonly KeptTrace[];
  readonly lastSpanAtMs: number;
  /** What will be said, unless a span comes first. */
  readonly script: Scheduled[] = [];
  /** Oldest first; a later word on a key replaces an earlier one. */
  readonly told: Told[] = [];
  bytes = DORMANT_BYTES;
  alarm: Alarm | undefined;

  constructor(id: string | undefined, traces: readonly KeptTrace[], lastSpanAtMs: number) {
    this.id = id;
    this.traces = traces;
    this.lastSpanAtMs = lastSpanAtMs;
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
    const dormant = new Dormant(conversation.id, traces, conversation.lastSpanAtMs);
    for (const run of conversation.runs) {
      if (run.reportedVerdict) dormant.told.push([run.key, run.reportedVerdict]);
      if (run.hasReportedTask) dormant.told.push([taskKey(run.key), "task"]);
      for (const { key, sent } of run.entries ?? []) if (sent) dormant.told.push([key, sent]);
    }
    this.#aside(
      (event, key) => dormant.script.push({ atMs: this.#timers.nowMs, event, key }),
      () => {
        for (const sleeper of conversation.sleepers) this.#timers.bring(sleeper);
        this.#timers.runUntil(Infinity, (sleeper) => this.#evaluator.wake(sleeper));
      },
    );
    this.#evaluator.store.remove(conversation);
    this.#register(dormant);
    return dormant;
  }

  /** Says what has come due. */
  play(dormant: Dormant): void {
    const dueCount = dormant.script.findLastIndex(({ atMs }) => atMs <= this.#timers.nowMs) + 1;
    for (const { event, key } of dormant.script.splice(0, dueCount)) {
      dormant.told.push(toTold(event, key));
      this.#evaluator.emit(event, key);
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
    this.#restore(conversation, new Map(dormant.told));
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
    dormant.bytes += FINDING_BYTES * (dormant.script.length + dormant.told.length);
    this.retainedBytes += dormant.bytes;
    this.all.add(dormant);
  }

  /** The rebuilding was silent and took its own course; what was really said takes its place. */
  #restore(conversation: Conversation, told: Map<string, Told[1]>): void {
    for (const run of conversation.runs) {
      const verdict = told.get(run.key);
      run.reportedVerdict = typeof verdict === "string" && verdict !== "task" ? verdict : undefined;
      run.hasReportedTask = told.has(taskKey(run.key));
      for (const entry of run.entries ?? []) {
        const finding = told.get(entry.key);
        entry.noteSent(typeof finding === "object" ? finding : undefined);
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

function toTold(event: EngineEvent, key: string): Told {
  if (event.type === "finding") return [key, event.change === "retracted" ? undefined : event.finding];
  if (event.type === "task") return [taskKey(key), "task"];
  return [key, event.type === "run_closed" ? event.summary.verdict : event.verdict];
}
