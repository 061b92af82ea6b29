import { subscribe } from "node:diagnostics_channel";
import { STATUS_CODES } from "node:http";

const MAX_ERRORS = 50;

/** The request cannot have left this machine. */
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|CERT_HAS_EXPIRED)$/;

/** Of Node's sockets, HTTP parsers and zlib, and of undici, axios and mysql; and that of `UnknownOutcomeError`. */
const LOST_CODE =
  /^(E(CONNRESET|CONNABORTED|PIPE|TIMEDOUT|SOCKETTIMEDOUT|HOSTUNREACH|NETUNREACH|NETRESET)|ABORT_ERR|UND_ERR_(SOCKET|ABORTED|DESTROYED|HEADERS_\w+|BODY_TIMEOUT|RES_\w+)|HPE_\w+|Z_(DATA|BUF)_ERROR|ERR_(STREAM_PREMATURE_CLOSE|HTTP2_\w+|CANCELED|BAD_RESPONSE|ENCODING_INVALID_ENCODED_DATA)|PROTOCOL_(CONNECTION_LOST|SEQUENCE_TIMEOUT)|unknown_outcome)$/;

/** What was received could not be read, or the tool gave up on it. */
const LOST_NAME = /^(Syntax|\$?Zod)Error$|Abort|Timeout|Parse|InvalidResponse/;

/** Clients also report a refused connection in these words, so they count only if no cause says that it was one. */
const VAGUE_NAME = /Connection|Network|^FetchError$/;
const VAGUE_MESSAGE =
  /^(fetch failed|terminated|network error)$|socket hang up|other side closed|ECONNRESET|\btime[d ]* ?out\b|\babort(ed)?\b|connection (is |was )?(closed|lost|reset|terminated)/i;

/** gRPC's CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, INTERNAL, UNAVAILABLE and DATA_LOSS, which stand for 499 and 5xx. */
const LOST_GRPC = [1, 2, 4, 13, 14, 15];

/** As `throw new Error(`HTTP ${response.status}`)` and its like have it. A bare 500 may be an amount. */
const SERVER_ERROR_TEXT = new RegExp(
  [
    String.raw`\b(HTTP(/[\d.]+)?( error)?|status(.?code)?|responded( with)?|returned|answered|error|code|failed( with)?)\W{1,3}5\d\d\b`,
    ...[500, 502, 503, 504].map((status) => STATUS_CODES[status]),
    ...Object.entries(STATUS_CODES).flatMap(([status, phrase]) =>
      status.startsWith("5") ? `${status} ${phrase}` : [],
    ),
  ].join("|"),
  "i",
);

/** The errors that `fetch` has cut a sent request short with. An abort's can be any object that the tool chose. */
const cutRequests = new WeakSet<object>();
const sentRequests = new WeakSet<object>();
// https://undici.nodejs.org/#/docs/api/DiagnosticsChannel
subscribe("undici:client:sendHeaders", (message) => void sentRequests.add((message as { request: object }).request));
subscribe("undici:request:error", (message) => {
  const { request, error } = message as { request: object; error: unknown };
  if (sentRequests.has(request) && typeof error === "object" && error !== null) cutRequests.add(error);
});

interface Fields {
  [name: string]: unknown;
  response?: Fields;
  $metadata?: Fields;
}

/** The error and all that it wraps, by the fields that the language and common clients use for that. */
function chainOf(error: unknown): Fields[] {
  const chain = new Set<unknown>([error]);
  for (const link of chain) {
    const { cause, errors, lastError, originalError, detail, error: inner } = Object(link) as Fields;
    for (const next of [cause, lastError, originalError, detail, inner, ...(Array.isArray(errors) ? errors : [])]) {
      if (next !== undefined && next !== null && chain.size < MAX_ERRORS) chain.add(next);
    }
  }
  return [...chain].map((link) => (typeof link === "object" ? Object(link) : { code: link, message: link }));
}

function statusesOf({ status, statusCode, code, response, $metadata }: Fields): number[] {
  return [status, statusCode, code, response?.status, response?.statusCode, $metadata?.httpStatusCode].map(Number);
}

const wasNeverSent = ({ code, syscall }: Fields): boolean => NEVER_SENT.test(String(code)) || syscall === "connect";
const hasName = (link: Fields, pattern: RegExp): boolean =>
  [link.name, link.constructor?.name].some((name) => pattern.test(String(name)));

function wasLost(link: Fields): boolean {
  const { code, message, metadata } = link;
  if (wasNeverSent(link)) return false;
  // A child process is `killed` when its timeout is up.
  if (cutRequests.has(link) || link.killed === true) return true;
  if (LOST_CODE.test(String(code)) || hasName(link, LOST_NAME)) return true;
  if (metadata && LOST_GRPC.includes(code as number)) return !/ECONNREFUSED/.test(String(message));
  return statusesOf(link).some((status) => status >= 500 && status < 600) || SERVER_ERROR_TEXT.test(String(message));
}

/** Whether a tool's error leaves open that its request arrived and was acted on. */
export function failedInTransit(error: unknown): boolean {
  try {
    const chain = chainOf(error);
    if (chain.some(wasLost)) return true;
    const isVague = (link: Fields): boolean => hasName(link, VAGUE_NAME) || VAGUE_MESSAGE.test(String(link.message));
    return chain.some(isVague) && !chain.some(wasNeverSent);
  } catch {
    // Something that throws when it is read says nothing either way.
    return true;
  }
}

/** Bad arguments and rate limits, as HTTP clients report them, say nothing of a service's health. */
export function isCallersFault(error: unknown): boolean {
  return statusesOf(Object(error)).some((status) => [400, 404, 409, 413, 422, 429].includes(status));
}
