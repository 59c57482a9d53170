import { type Interests, observe, observeEvents } from "../dialects/observe.ts";
import type { Observation } from "../dialects/observation.ts";
import type { RuleSet } from "../rules/rule-set.ts";
import type { Span } from "../span.ts";
import { compareSteps } from "../trajectory/step.ts";
import { taskSuccessOf } from "../trajectory/ending.ts";
import { Unknown } from "../values/unknown.ts";
import { Conversation } from "./conversation.ts";
import { Ledger } from "./ledger.ts";
import {
  type Finding,
  type FindingChange,
  identityOf,
  type RunIdentity,
  type RunReport,
  type Verdict,
  verdictOf,
} from "./report.ts";
import { Run } from "./run.ts";
import { DEFAULT_SETTINGS, type Settings } from "./settings.ts";
import { Store } from "./store.ts";
import { Timers } from "./timers.ts";
import type { Trace } from "./trace.ts";

export interface EngineListener {
  onFinding?(change: FindingChange, finding: Finding): void;
  /** A run has closed, or, with `previous`, a late span or its conversation's end changed its verdict. */
  onRun?(report: RunReport, previous: Verdict | undefined): void;
  /** The application reported whether the run's task succeeded. Heard once, which may be long after the run. */
  onTask?(run: RunIdentity, success: boolean): void;
}

const STOPPED = new Unknown("collector_stopped", "the collector stopped before the evidence was in");
const EVICTED = new Unknown("evicted", "it was forgotten to free memory before the evidence was in");

/** A finished trace without agent activity is kept for this many times `settle`, in case some follows. */
const SETTLES_TO_KEEP_PLAIN_TRACE = 10;
/** Evicting in bulk keeps its cost per span constant. */
const SHARE_KEPT_AFTER_EVICTION = 0.8;

/**
 * Judges runs as their spans arrive. It does no I/O and reads no clock: every call is told the time.
 * The findings that stand in the end depend only on the set of spans.
 */
export class Engine {
  readonly #listener: EngineListener;
  readonly #settings: Settings;
  readonly #interests: Interests;
  readonly #ledger: Ledger;
  readonly #store: Store;
  readonly #timers = new Timers<Trace | Run | Conversation>();
  readonly #toReview = new Set<Run>();
  readonly #runRetentionMs: number;
  #nowMs = -Infinity;
  #evictedCount = 0;

  constructor(rules: RuleSet, listener: EngineListener = {}, settings: Partial<Settings> = {}) {
    this.#listener = listener;
    this.#settings = { ...DEFAULT_SETTINGS, ...settings };
    const { settleMs, idleMs, conversationIdleMs, slices } = this.#settings;
    this.#runRetentionMs = Math.max(conversationIdleMs, idleMs + rules.longestWaitMs + 2 * settleMs);
    this.#interests = {
      attributes: rules.attributes,
      slices,
      watchesEvent: (name) => rules.watches("event", name),
    };
    this.#ledger = new Ledger(
      {
        runOf: (step) => this.#store.traces.get(step.source.traceId)!.run!,
        onFinding: (change, finding) => listener.onFinding?.(change, finding),
        review: (run) => this.#toReview.add(run),
      },
      this.#settings,
    );
    this.#store = new Store(rules, this.#ledger);
  }

  get stats(): { retainedBytes: number; evictedConversations: number } {
    return { retainedBytes: this.#store.retainedBytes, evictedConversations: this.#evictedCount };
  }

  ingest(spans: Iterable<Span>, nowMs: number): void {
    const observations: Observation[] = [];
    for (const span of spans) {
      const seen = observe(span, this.#interests);
      observations.push(seen);
      if (span.events.length > 0)
        for (const event of observeEvents(span, seen, this.#interests)) observations.push(event);
    }
    this.ingestObservations(observations, nowMs);
  }

  ingestObservations(observations: Iterable<Observation>, nowMs: number): void {
    this.#nowMs = Math.max(this.#nowMs, nowMs);
    const changed = new Set<Trace>();
    let trace: Trace | undefined;
    for (const seen of observations) {
      if (trace?.id !== seen.traceId) trace = this.#store.traceOf(seen.traceId);
      if (this.#store.add(trace, seen)) changed.add(trace);
    }

    const runs = new Set<Run>();
    for (const changedTrace of changed) this.#noteActivity(changedTrace, runs);
    this.#evaluate(runs);
    for (const run of runs) {
      this.#store.weighHistory(run);
      this.#timers.wake(run, this.#closesAtMs(run));
    }
    this.#flush();
    if (this.#store.retainedBytes > this.#settings.maxRetainedBytes) this.#evict();
  }

  /** Lets time pass. A jump has the same effect as any number of small steps. */
  advance(nowMs: number): void {
    for (;;) {
      const nextFindingMs = this.#ledger.timers.nextAtMs;
      const due = this.#timers.takeDue(Math.min(nowMs, nextFindingMs)) ?? this.#ledger.timers.takeDue(nowMs);
      if (!due) break;
      const [sleeper, atMs] = due;
      this.#nowMs = Math.max(this.#nowMs, atMs);
      if (sleeper instanceof Run) this.#wakeRun(sleeper);
      else if (sleeper instanceof Conversation) this.#wakeConversation(sleeper);
      else if ("tree" in sleeper) this.#wakeTrace(sleeper);
      else this.#ledger.reconsider([sleeper]);
      this.#flush();
    }
    this.#nowMs = Math.max(this.#nowMs, nowMs);
  }

  /** There are no more spans. Sends every finding and returns every run, in start order. */
  finish(): RunReport[] {
    const conversations = [...this.#store.conversations];
    for (const conversation of conversations) this.#end(conversation);
    const runs = conversations.flatMap((conversation) => conversation.runs).filter(isReportable);
    return runs
      .toSorted((a, b) => a.first.seen.startMs - b.first.seen.startMs)
      .map((run) => this.#reportOf(run));
  }

  /** No more spans can be taken, though some may exist. What they could overturn is sent as `unknown`. */
  stop(): void {
    for (const conversation of this.#store.conversations) this.#end(conversation, STOPPED);
  }

  #noteActivity(trace: Trace, runs: Set<Run>): void {
    trace.lastSpanAtMs = this.#nowMs;
    if (!trace.run) {
      this.#timers.wake(trace, this.#expiresAtMs(trace));
      return;
    }
    const left = this.#store.place(trace, trace.run);
    for (const other of left?.runs ?? []) runs.add(other);
    if (left) left.isConcluded = false;
    if (left && !left.isForgotten) this.#timers.wake(left, this.#nowMs);

    const { run } = trace;
    run.trajectory.rewindTo(trace.tree.takeChangedFromMs());
    run.closedAtMs = undefined;
    run.lastSpanAtMs = this.#nowMs;
    run.conversation.lastSpanAtMs = this.#nowMs;
    run.conversation.isConcluded = false;
    if (!run.knowsConversation && (run.hasRoot || run.conversation.id !== undefined)) {
      run.knowsConversation = true;
      this.#ledger.reconsider(run.entries);
    }
    runs.add(run);
  }

  #evaluate(runs: ReadonlySet<Run>): void {
    for (const run of runs) run.refresh();
    for (const run of runs) run.conversation.recall(runs, run);
    for (const run of runs) {
      if (run.takeDoubt()) run.conversation.doubtUntilMs = this.#nowMs + this.#settings.settleMs;
      run.scope.evaluate();
      run.conversation.evaluate();
    }
  }

  #flush(options?: { isFinal: boolean }): void {
    this.#ledger.flush(this.#nowMs, options);
    if (this.#toReview.size === 0) return;
    for (const run of this.#toReview) this.#review(run);
    this.#toReview.clear();
  }

  #closesAtMs(run: Run): number {
    return run.lastSpanAtMs + (run.hasEnded ? this.#settings.settleMs : this.#settings.idleMs);
  }

  #expiresAtMs(trace: Trace): number {
    const { settleMs, idleMs } = this.#settings;
    return trace.lastSpanAtMs + (trace.tree.root ? SETTLES_TO_KEEP_PLAIN_TRACE * settleMs : idleMs);
  }

  #wakeTrace(trace: Trace): void {
    if (trace.run) return;
    if (this.#expiresAtMs(trace) > this.#nowMs) this.#timers.wake(trace, this.#expiresAtMs(trace));
    else this.#store.forgetTrace(trace);
  }

  #wakeRun(run: Run): void {
    if (run.isClosed || run.isAbsorbed) return;
    if (this.#closesAtMs(run) > this.#nowMs) {
      this.#timers.wake(run, this.#closesAtMs(run));
      return;
    }
    this.#close(run);
    this.#wakeConversation(run.conversation);
  }

  #wakeConversation(conversation: Conversation): void {
    if (conversation.isForgotten) return;
    const { conversationIdleMs, conversationRetentionMs } = this.#settings;
    const isNamed = conversation.id !== undefined;
    const endsAtMs = conversation.lastSpanAtMs + (isNamed ? conversationIdleMs : 0);
    const expiresAtMs =
      conversation.lastSpanAtMs + Math.max(this.#runRetentionMs, isNamed ? conversationRetentionMs : 0);
    if (endsAtMs > this.#nowMs) {
      this.#timers.wake(conversation, endsAtMs);
    } else if (conversation.runs.some((run) => !run.isClosed)) {
      // The last run to close wakes it again.
    } else if (conversation.isConcluded && expiresAtMs <= this.#nowMs) {
      this.#end(conversation);
      this.#store.forget(conversation);
    } else {
      if (!conversation.isConcluded) this.#conclude(conversation);
      this.#timers.wake(conversation, expiresAtMs);
    }
  }

  #close(run: Run): void {
    run.closedAtMs = this.#nowMs;
    this.#evaluate(new Set([run]));
    if (run.isAgentRun) run.scope.conclude(run);
    this.#ledger.reconsider(run.entries);
    this.#toReview.add(run);
    const success = run.hasEvents && !run.hasReportedTask ? taskSuccessOf(run.steps) : undefined;
    if (success !== undefined) {
      run.hasReportedTask = true;
      this.#listener.onTask?.(identityOf(run, this.#settings.slices.length), success);
    }
  }

  #conclude(conversation: Conversation, interruption?: Unknown): void {
    // What the conversation's end decides has waited long enough.
    for (const run of conversation.runs) run.closedAtMs = this.#nowMs;
    conversation.conclude(interruption);
  }

  /** Ends the conversation now, whatever it was waiting for. */
  #end(conversation: Conversation, interruption?: Unknown): void {
    const cutShort = interruption ? conversation.runs.filter((run) => !run.isClosed && !run.hasEnded) : [];
    for (const run of cutShort) run.interruption = interruption;
    for (const run of conversation.runs) if (!run.isClosed) this.#close(run);
    if (!conversation.isConcluded)
      this.#conclude(conversation, conversation.id === undefined ? undefined : interruption);
    for (const run of conversation.runs) {
      if (interruption) this.#ledger.interrupt(run, interruption);
      this.#ledger.reconsider(run.entries);
    }
    this.#flush({ isFinal: true });
  }

  #review(run: Run): void {
    if (!run.isClosed || run.isAbsorbed || !isReportable(run)) return;
    for (const entry of run.entries ?? []) if (entry.isHeld) return;
    const report = this.#reportOf(run);
    const previous = run.reportedVerdict;
    run.reportedVerdict = report.verdict;
    if (report.verdict !== previous) this.#listener.onRun?.(report, previous);
  }

  #reportOf(run: Run): RunReport {
    const findings = this.#ledger.findingsOf(run).toSorted(compareFindings);
    return {
      ...identityOf(run, this.#settings.slices.length),
      verdict: verdictOf(findings),
      steps: run.steps,
      findings,
    };
  }

  /** Forgets traces without agents first, then closed conversations, then open ones; oldest first. */
  #evict(): void {
    const store = this.#store;
    const targetBytes = this.#settings.maxRetainedBytes * SHARE_KEPT_AFTER_EVICTION;
    const plain = [...store.traces.values()].filter((trace) => !trace.run);
    const byAge = [...store.conversations].toSorted((a, b) => a.lastSpanAtMs - b.lastSpanAtMs);
    const isClosed = (conversation: Conversation): boolean => conversation.runs.every((run) => run.isClosed);
    for (const next of [...plain, ...byAge.filter(isClosed), ...byAge.filter((one) => !isClosed(one))]) {
      if (store.retainedBytes <= targetBytes) break;
      if (next instanceof Conversation) {
        this.#end(next, EVICTED);
        store.forget(next);
        this.#evictedCount++;
      } else store.forgetTrace(next);
    }
    this.#ledger.timers.keepOnly((entry) => entry.outcome !== undefined);
    this.#timers.keepOnly((sleeper) => {
      if (sleeper instanceof Run) return !sleeper.conversation.isForgotten;
      return sleeper instanceof Conversation ? !sleeper.isForgotten : store.traces.has(sleeper.id);
    });
  }
}

function isReportable(run: Run): boolean {
  return run.isAgentRun || run.reportedVerdict !== undefined || (run.entries?.size ?? 0) > 0;
}

function compareFindings(a: Finding, b: Finding): number {
  const byStep = a.step && b.step ? compareSteps(a.step, b.step) : Number(!a.step) - Number(!b.step);
  return byStep || a.rule.id.localeCompare(b.rule.id, "en");
}
