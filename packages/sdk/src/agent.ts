import type { Attributes } from "@opentelemetry/api";
import { safely } from "./safely.ts";
import { type AnyFunction, wrap } from "./wrap.ts";

/** A value, or a way to get it from the call's parameters. */
export type PerCall<F extends AnyFunction, T> = T | ((...parameters: Parameters<F>) => T | undefined);

export function resolve<F extends AnyFunction, T extends string | Attributes>(
  option: PerCall<F, T> | undefined,
  parameters: Parameters<F>,
): T | undefined {
  return typeof option === "function" ? safely(() => option(...parameters)) : option;
}

export interface AgentOptions<F extends AnyFunction> {
  /** Ties the turns of one conversation together, so that rules can look across them. */
  readonly conversationId?: PerCall<F, string>;
  /** Set on the agent's span and on every wrapped call inside it, such as a tenant to slice metrics by. */
  readonly attributes?: PerCall<F, Attributes>;
}

/**
 * Records each call of `fn` as an `invoke_agent` span. The outermost one is a run.
 *
 * @example const answer = agent("support", handleTurn, { conversationId: (turn) => turn.threadId });
 */
export function agent<F extends AnyFunction>(name: string, fn: F, options: AgentOptions<F> = {}): F {
  return wrap(fn, {
    start(parameters) {
      const inherited: Attributes = { ...resolve(options.attributes, parameters), "gen_ai.agent.name": name };
      const conversationId = resolve(options.conversationId, parameters);
      if (conversationId) inherited["gen_ai.conversation.id"] = conversationId;
      return {
        name: `invoke_agent ${name}`,
        attributes: { "gen_ai.operation.name": "invoke_agent" },
        inherited,
      };
    },
  });
}
