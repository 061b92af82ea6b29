import type { CallerView } from "@purser/api/replies";
import type { WrongField } from "@purser/core";
import { createContext } from "preact";
import { useContext } from "preact/hooks";

const TOKEN_KEY = "purser-token";
const TIMEOUT_MS = 60_000;

export type Query = Record<string, string | number | undefined>;

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** The fields that a schema refused. */
    readonly fields?: WrongField[],
  ) {
    super(message);
  }
}

/** The token lasts as long as the tab, and travels only in a header. */
export const token = {
  get: (): string | null => sessionStorage.getItem(TOKEN_KEY),
  set: (value: string): void => sessionStorage.setItem(TOKEN_KEY, value),
  forget: (): void => sessionStorage.removeItem(TOKEN_KEY),
};

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length > 0 ? `${path}?${new URLSearchParams(given as string[][])}` : path;
}

/** The URL is relative, so that a proxy may serve all of it under a prefix. */
export function urlOf(path: string): string {
  return path.startsWith("/internal/") ? path.slice(1) : `v1${path}`;
}

/** By default a GET; or with a body, a POST. A body that is text is JSON already. */
export async function send(
  path: string,
  body?: object | string,
  signal?: AbortSignal,
  method = body ? "POST" : "GET",
): Promise<Response> {
  const secret = token.get();
  const response = await fetch(urlOf(path), {
    method,
    headers: {
      ...(secret && { authorization: `Bearer ${secret}` }),
      ...(body && { "content-type": "application/json" }),
    },
    body: typeof body === "string" ? body : JSON.stringify(body),
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
  }).catch(() => {
    throw new ApiError("unreachable", "The API is not answering. Check that purser api is running.");
  });
  if (response.ok) return response;
  const {
    code = "bad_reply",
    detail = `The API, or a proxy before it, answered ${response.status}.`,
    errors,
  } = await response.json().catch(() => ({}));
  throw new ApiError(code, detail, errors);
}

export async function request<Reply>(path: string, body?: object | string, signal?: AbortSignal): Promise<Reply> {
  return (await send(path, body, signal)).json();
}

export const Caller = createContext<CallerView>({ fleet: "", scopes: [] });

export function useMay(scope: CallerView["scopes"][number]): boolean {
  return useContext(Caller).scopes.includes(scope);
}
