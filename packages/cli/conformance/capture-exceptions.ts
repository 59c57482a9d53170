// Every way in which `check` differs from an expected file, with the reason and exactly what it gives instead.
import type { Capture } from "./captures.ts";
import { type Call, RECORDED, type RunFacts } from "./facts.ts";

type Change = (runs: RunFacts[], capture: Capture) => RunFacts[];

export interface Exception {
  readonly reason: string;
  readonly captures: readonly string[];
  readonly instead: Change;
}

const NO_MODEL = { llm_calls: null, input_tokens: null, output_tokens: null };
const NOTHING: RunFacts = { conversation: null, tools: [], ...NO_MODEL, final_text: null };

const inEachRun =
  (facts: Partial<RunFacts>): Change =>
  (runs) =>
    runs.map((run) => ({ ...run, ...facts }));

const inEachCall =
  (change: (call: Call) => Partial<Call>): Change =>
  (runs) =>
    runs.map((run) => ({ ...run, tools: run.tools.map((call) => ({ ...call, ...change(call) })) }));

const asOneRun: Change = ([first, last]) => [
  {
    ...last,
    tools: [...first.tools, ...last.tools],
    llm_calls: first.llm_calls! + last.llm_calls!,
    input_tokens: first.input_tokens! + last.input_tokens!,
    output_tokens: first.output_tokens! + last.output_tokens!,
  },
];

const toolFragments = ({ tools }: Pick<RunFacts, "tools">): RunFacts[] =>
  tools.map((call) => ({ ...NOTHING, tools: [call] }));

/** A run for each model call, with the tool calls that it asked for. */
const modelFragments: Change = (runs, { expected }) => {
  let earlier = 0;
  return runs.flatMap((run, index) =>
    Array.from({ length: run.llm_calls! }, (_, turn) => {
      // The scripted model's usage rises by a fixed step with each call.
      const usage = { input_tokens: 100 + 50 * earlier, output_tokens: 10 + earlier };
      earlier++;
      return {
        conversation: null,
        tools: run.tools.filter((_call, at) => expected.runs[index].tools[at].model_turn === turn),
        llm_calls: 1,
        ...usage,
        final_text: turn === run.llm_calls! - 1 ? run.final_text : null,
      };
    }),
  );
};

const withoutStatus = inEachCall(() => ({ ok: null }));

/** They apply in this order, each to the result of those before it. */
export const EXCEPTIONS: readonly Exception[] = [
  // The spans lack the fact.
  {
    reason: "No span has a conversation id.",
    captures: [
      "js/{ai7,ai7-double-wrapped,ai7-no-content}/*",
      "js/{langgraph-traceloop,mcp-traceloop}/*",
      "js/openai-agents-openinference{,-double-wrapped}/*",
      "js/openai-otel{,-content,-responses}/*",
      "python/openai-agents-openinference-chat/*",
      "public/{autogen,openai-agents-openllmetry,smolagents-openinference}-flat",
      "public/{*-monocle-console,langchain-any-agent,smolagents-model-spans-only-otlp,strands-collector-file}",
    ],
    instead: inEachRun({ conversation: null }),
  },
  {
    reason: "Content is not recorded, so there are no arguments.",
    captures: ["js/{ai7-no-content,openai-otel}/*", "public/autogen-flat"],
    instead: inEachCall(() => ({ args: null })),
  },
  {
    reason: "Content is not recorded, so there is no final text.",
    captures: ["js/{ai7-no-content,openai-otel}/*", "public/autogen-flat"],
    instead: inEachRun({ final_text: null }),
  },
  {
    reason:
      "There are no tool spans, and the log records leave results out, so nothing says how a call went.",
    captures: ["js/openai-otel/*"],
    instead: withoutStatus,
  },
  {
    reason: "There are no tool spans, and a result that merely reads like an error proves nothing.",
    captures: ["js/openai-openinference/bad"],
    instead: inEachCall(({ ok }) => ({ ok: ok || null })),
  },
  {
    reason: "The attribute limit evicted the usage of the later model calls, and part of a sum is no sum.",
    captures: ["js/{openai,openai-agents}-openinference/long", "python/*-responses/long"],
    instead: inEachRun({ input_tokens: null, output_tokens: null }),
  },
  {
    reason: "The attribute limit evicted the last reply, and no agent span repeats it.",
    captures: ["js/openai-openinference/long", "python/*-responses/long"],
    instead: inEachRun({ final_text: null }),
  },
  {
    reason: "The instrumentation does not support this version of the client and exported no span.",
    captures: ["js/openai7-otel/clean"],
    instead: () => [],
  },

  // The spans lack the boundaries of runs.
  {
    reason: "An MCP connection is one trace for all turns.",
    captures: ["js/mcp-traceloop/two-turn"],
    instead: asOneRun,
  },
  {
    reason: "Only the MCP client is traced, and not the model.",
    captures: ["js/mcp-traceloop/*"],
    instead: inEachRun({ ...NO_MODEL, final_text: null }),
  },
  {
    reason: "Every span is a trace of its own, and fragments with one conversation id count as one run.",
    captures: ["js/openai-openinference/two-turn"],
    instead: asOneRun,
  },
  {
    reason: "Every model span is a trace of its own, and no conversation id joins them.",
    captures: ["js/openai-otel{,-content,-responses}/{bad,clean*,two-turn}"],
    instead: modelFragments,
  },
  {
    reason: "A call's result is in the next model span, which nothing links to the one that asked for it.",
    captures: ["js/openai-otel-{content,responses}/{bad,clean,two-turn}"],
    instead: withoutStatus,
  },
  {
    reason: "Every model span and tool span is a trace of its own, and no conversation id joins them.",
    captures: ["js/langgraph-traceloop/{bad,clean,invalid-args,race,subagent,two-turn}"],
    instead: (runs, capture) =>
      modelFragments(runs, capture).flatMap((model) => [{ ...model, tools: [] }, ...toolFragments(model)]),
  },
  {
    reason: "The sub-agent's last model span is a fragment too, so its reply is that run's final text.",
    captures: ["js/langgraph-traceloop/subagent"],
    instead: (runs) => runs.with(runs.length - 2, { ...runs.at(-2)!, final_text: "Sub-agent: refund done." }),
  },
  {
    reason: "A failed tool span lacks its name, which only a graph step in an unrelated trace has.",
    captures: ["js/langgraph-traceloop/bad"],
    instead: inEachCall(({ name, ok }) => ({ name: ok ? name : null })),
  },
  {
    reason:
      "The rejected call has no span. Graph steps in unrelated traces show it, but they repeat the calls that do have spans, so they are not read.",
    captures: ["js/langgraph-traceloop/invalid-args"],
    instead: (runs) => runs.filter(({ tools }) => tools.length === 0),
  },
  {
    reason:
      "The framework sets no active span, so the span opened inside each tool starts a trace of its own.",
    captures: ["js/{langgraph-openinference,mastra,openai-agents-openinference}-double-wrapped/clean"],
    instead: ([run]) => [run, ...toolFragments(run)],
  },
  {
    reason: "The model client's instrumentation records each model call again, in a trace of its own.",
    captures: ["js/langgraph-plus-openai-openinference/clean"],
    instead: (runs, capture) => [...runs, ...withoutStatus(modelFragments(runs, capture), capture)],
  },

  // The expected file tells it otherwise.
  {
    reason:
      "Mastra adds the thread and resource to a sub-agent's arguments, and the tool span has what was passed.",
    captures: ["js/mastra/subagent"],
    instead: inEachCall(({ name, args }) =>
      name === "agent-refund_agent"
        ? { args: { ...Object(args), threadId: "conv-subagent", resourceId: "u1" } }
        : {},
    ),
  },
  {
    reason:
      "The expected file lists tool spans only. A call that only the model's reply shows is a step too.",
    captures: ["public/smolagents-model-spans-only-otlp"],
    instead: (runs, capture) => {
      const names = capture.expected.runs[0].tools_requested_by_model;
      return inEachRun({ tools: names.map((name) => ({ name, args: RECORDED, ok: null })) })(runs, capture);
    },
  },
  {
    reason:
      "The expected file leaves out the two hand-offs that the model asked for. No span gives their results.",
    captures: ["public/openai-agents-handoff-agentcore"],
    instead: ([run]) => {
      const names = ["transfer_to_math_specialist", "transfer_to_research_specialist"];
      return [
        { ...run, tools: [...names.map((name) => ({ name, args: RECORDED, ok: null })), ...run.tools] },
      ];
    },
  },
];
