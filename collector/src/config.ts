import { getHeapStatistics } from "node:v8";
import {
  attributeNamesSchema,
  DEFAULT_SETTINGS,
  durationSchema,
  InvalidFileError,
  keyedObject,
  type Settings,
  YamlFile,
} from "@railspan/core";
import * as z from "zod";
import { labelNameOf, RESERVED_LABELS } from "./outputs/labels.ts";

const MIB = 1024 * 1024;

export interface Config extends Settings {
  /** After decompression. */
  readonly maxRequestBytes: number;
}

export const DEFAULT_CONFIG: Config = {
  ...DEFAULT_SETTINGS,
  maxRetainedBytes: Math.min(1024 * MIB, getHeapStatistics().heap_size_limit / 3),
  maxRequestBytes: 64 * MIB,
};

const sliceSchema = z
  .string()
  .min(1)
  .refine(
    (key) => !RESERVED_LABELS.has(labelNameOf(key)),
    "Railspan's own metrics have a label of this name",
  );

const configSchema = keyedObject({
  settle: durationSchema.default(DEFAULT_CONFIG.settleMs),
  idle: durationSchema.default(DEFAULT_CONFIG.idleMs),
  conversation_idle: durationSchema.default(DEFAULT_CONFIG.conversationIdleMs),
  conversation_retention: durationSchema.default(DEFAULT_CONFIG.conversationRetentionMs),
  slices: z
    .array(sliceSchema)
    .max(10)
    .refine((keys) => new Set(keys.map(labelNameOf)).size === keys.length, "two of them give the same label")
    .default([]),
  attributes: attributeNamesSchema.prefault({}),
  max_memory_mib: z
    .number()
    .positive()
    .default(DEFAULT_CONFIG.maxRetainedBytes / MIB),
  max_request_mib: z
    .number()
    .positive()
    .max(256)
    .default(DEFAULT_CONFIG.maxRequestBytes / MIB),
});

/** Throws InvalidFileError with every problem in the file. */
export function parseConfig(name: string, text: string): Config {
  const file = new YamlFile(name, text);
  const written = file.problems.length > 0 ? undefined : file.validate(configSchema, file.value ?? {});
  if (!written) throw new InvalidFileError(file.problems);
  return {
    settleMs: written.settle,
    idleMs: written.idle,
    conversationIdleMs: written.conversation_idle,
    conversationRetentionMs: written.conversation_retention,
    slices: written.slices,
    attributeNames: written.attributes,
    maxRetainedBytes: written.max_memory_mib * MIB,
    maxRequestBytes: Math.ceil(written.max_request_mib * MIB),
  };
}
