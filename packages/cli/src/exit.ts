export const EXIT = {
  passed: 0,
  failed: 1,
  badInput: 2,
  /** Nothing failed, but something is unknown or no run was found. */
  undecided: 3,
} as const;

/** The user's input is at fault, and the message says how. */
export class UsageError extends Error {}
