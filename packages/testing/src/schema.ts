import { fileURLToPath } from "node:url";
import protobuf from "protobufjs";

const root = protobuf.loadSync(fileURLToPath(new URL("../otlp.proto", import.meta.url)));

/** A message type of otlp.proto, for encoding and decoding by reflection. */
export function messageType(name: string): protobuf.Type {
  return root.lookupType(name);
}

const ID_FIELDS = new Set(["traceId", "spanId", "parentSpanId"]);

/** Encodes a request written as OTLP/JSON, whose ids are hex where protobuf's own JSON has base64. */
export function encodeJsonAsProtobuf(typeName: string, request: object): Buffer {
  const type = messageType(typeName);
  return Buffer.from(type.encode(type.fromObject(mapIds(request, "hex", "base64"))).finish());
}

/** Decodes a message into the form it would have as OTLP/JSON. */
// oxlint-disable-next-line typescript/no-explicit-any -- as JSON.parse, it gives whatever was sent
export function decodeProtobufAsJson(typeName: string, bytes: Uint8Array): any {
  const type = messageType(typeName);
  return mapIds(type.toObject(type.decode(bytes), { longs: String, bytes: String }), "base64", "hex");
}

function mapIds(value: object, from: BufferEncoding, to: BufferEncoding): object {
  const mapField = (key: string, field: unknown): unknown => {
    if (typeof field === "string" && ID_FIELDS.has(key)) return Buffer.from(field, from).toString(to);
    return typeof field === "object" && field !== null && key !== "attributes"
      ? mapIds(field, from, to)
      : field;
  };
  if (Array.isArray(value)) return value.map((item) => mapField("", item));
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, mapField(key, field)]));
}
