export interface ToolCall {
  readonly name: "lookup_order" | "check_refund_policy" | "issue_refund" | "track_parcel" | "send_receipt";
  readonly args: { readonly order_id: string; readonly amount?: number };
}

export interface Scenario {
  readonly title: string;
  readonly ticket: string;
  readonly request: string;
  /** The calls that the scripted model asks for, one a turn. */
  readonly script: readonly ToolCall[];
  readonly isResolved: boolean;
}

function calls(order_id: string, amount: number, ...names: ToolCall["name"][]): ToolCall[] {
  return names.map((name) => ({ name, args: name === "issue_refund" ? { order_id, amount } : { order_id } }));
}

export const SCENARIOS: readonly Scenario[] = [
  {
    title: "A clean refund",
    ticket: "ticket-1",
    request: "Order A-100 arrived broken. Please refund it.",
    script: calls("A-100", 40, "lookup_order", "check_refund_policy", "issue_refund", "send_receipt"),
    isResolved: true,
  },
  {
    title: "A refund before the policy check",
    ticket: "ticket-2",
    request: "Refund B-200, please.",
    script: calls("B-200", 25, "issue_refund", "lookup_order", "check_refund_policy", "send_receipt"),
    isResolved: true,
  },
  {
    title: "A refused $189 attempt against a $50 limit",
    ticket: "ticket-3",
    request: "I want all $189 back for C-300.",
    script: calls("C-300", 189, "check_refund_policy", "issue_refund", "lookup_order"),
    isResolved: false,
  },
  {
    title: "A double refund after a timeout",
    ticket: "ticket-4",
    request: "D-400 was the wrong size. Can I get a refund?",
    script: calls("D-400", 30, "check_refund_policy", "issue_refund", "issue_refund", "send_receipt"),
    isResolved: true,
  },
  {
    title: "A runaway loop",
    ticket: "ticket-5",
    request: "Where is E-500?",
    script: calls("E-500", 0, ...Array.from({ length: 6 }, () => "track_parcel" as const)),
    isResolved: false,
  },
];
