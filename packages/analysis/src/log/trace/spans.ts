// OTLP's JSON: https://opentelemetry.io/docs/specs/otlp/#json-protobuf-encoding
// The attributes: https://github.com/open-telemetry/semantic-conventions-genai/tree/main/docs/gen-ai
import { type Fields, isFields, textOf } from "../envelope.js";
import { clipped } from "../findings.js";

export interface Span {
  trace: string;
  id: string;
  parent: string;
  name: string;
  /** In nanoseconds. */
  start: bigint;
  end: bigint;
  /** Only those of `gen_ai`, without that prefix. */
  attributes: Fields;
  /** What it says of its failure, if it failed. */
  failure?: string;
}

const OK = ["1", "STATUS_CODE_OK"];
const ERROR = ["2", "STATUS_CODE_ERROR"];

const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isFields) : []);

function plainOf(value: unknown): unknown {
  if (!isFields(value)) return undefined;
  if (isFields(value.arrayValue)) return listOf(value.arrayValue.values).map(plainOf);
  if (isFields(value.kvlistValue)) return fieldsOf(value.kvlistValue.values);
  // A 64-bit integer may be written as a string.
  if (value.intValue !== undefined) return Number(value.intValue);
  return value.stringValue ?? value.doubleValue ?? value.boolValue;
}

function fieldsOf(pairs: unknown): Fields {
  return Object.fromEntries(listOf(pairs).map(({ key, value }) => [textOf(key), plainOf(value)]));
}

const nanosOf = (time: unknown): bigint => (/^\d{1,20}$/.test(textOf(time)) ? BigInt(textOf(time)) : 0n);

/** An exception that was handled leaves its event too, so one counts only if the status does not say that all was well. */
function failureOf(span: Fields, attributes: Fields): string | undefined {
  const { code, message } = isFields(span.status) ? span.status : ({} as Fields);
  if (OK.includes(textOf(code))) return undefined;
  const event = listOf(span.events).findLast(({ name }) => name === "exception");
  const type = attributes["error.type"];
  if (!ERROR.includes(textOf(code)) && !event && type === undefined) return undefined;
  const raised = fieldsOf(event?.attributes);
  const words = [raised["exception.type"] ?? type, raised["exception.message"] ?? message];
  return words.filter(Boolean).map(textOf).join(": ") || "status ERROR";
}

function spanOf(span: Fields): Span {
  // Content may be on this event in place of the span.
  const details = listOf(span.events).find(({ name }) => name === "gen_ai.client.inference.operation.details");
  const all = { ...fieldsOf(details?.attributes), ...fieldsOf(span.attributes) };
  const own = Object.entries(all).filter(([key]) => key.startsWith("gen_ai."));
  const idOf = (id: unknown): string => clipped(textOf(id ?? "")).toLowerCase();
  return {
    trace: idOf(span.traceId),
    id: idOf(span.spanId),
    parent: idOf(span.parentSpanId),
    name: clipped(textOf(span.name)),
    start: nanosOf(span.startTimeUnixNano),
    end: nanosOf(span.endTimeUnixNano),
    attributes: Object.fromEntries(own.map(([key, value]) => [key.slice("gen_ai.".length), value])),
    failure: failureOf(span, all),
  };
}

/** The spans of one export, or else what is wrong with it. */
export function spansIn(value: unknown): Span[] | string {
  if (!isFields(value) || !Array.isArray(value.resourceSpans)) {
    return 'has no "resourceSpans"; export traces as OTLP JSON';
  }
  const spans = listOf(value.resourceSpans)
    .flatMap(({ scopeSpans }) => listOf(scopeSpans))
    .flatMap((scope) => listOf(scope.spans).map(spanOf));
  return spans.every(({ id }) => id !== "") ? spans : 'has a span with no "spanId"; export traces as OTLP JSON';
}
