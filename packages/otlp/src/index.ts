export { DecodeError, type Decoded, messageOf } from "./decoded.ts";
export { UnreadableFileError } from "./files/documents.ts";
export { readTextFile } from "./files/text-file.ts";
export { type FileItem, readTraceFile } from "./files/trace-file.ts";
export { decodeJsonTraces, parseRequest } from "./json/traces.ts";
export { decodeProtobufTraces } from "./protobuf/traces.ts";
export {
  type Encoding,
  encodeResponse,
  encodeStatus,
  type PartialSuccess,
  type Signal,
} from "./responses.ts";
