import { isRecord, setContent } from "./content.ts";
import { type AnyFunction, wrap } from "./wrap.ts";

export interface ToolOptions<F extends AnyFunction> {
  /** What rules see as `args`. By default the first parameter if it is an object, else the list of all. */
  readonly args?: (...parameters: Parameters<F>) => unknown;
  /** False keeps the arguments and the result off the span. Rules that need them give `unknown`. */
  readonly capture?: boolean;
}

/**
 * Records each call of `fn` as an `execute_tool` span.
 *
 * @example const refund = tool("issue_refund", async ({ order_id, amount }) => pay(order_id, amount));
 */
export function tool<F extends AnyFunction>(name: string, fn: F, options: ToolOptions<F> = {}): F {
  const { args = defaultArguments, capture = true } = options;
  return wrap(fn, {
    start: (parameters) => ({
      name: `execute_tool ${name}`,
      attributes: { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name },
      describe: (span) => capture && setContent(span, "gen_ai.tool.call.arguments", args(...parameters)),
    }),
    describeResult: (span, result) => capture && setContent(span, "gen_ai.tool.call.result", result),
  });
}

/** Frameworks pass the model's arguments first and their own context after. */
function defaultArguments(...parameters: unknown[]): unknown {
  if (parameters.length === 0) return {};
  return isRecord(parameters[0]) ? parameters[0] : parameters;
}
