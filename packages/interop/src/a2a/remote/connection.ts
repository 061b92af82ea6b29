import {
  A2A_PROTOCOL_VERSION,
  AGENT_CARD_PATH,
  AgentCard,
  CancelTaskRequest,
  GetTaskRequest,
  Message,
  Role,
  SendMessageRequest,
  type Task,
} from "@a2a-js/sdk";
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { hasAgentEnded, PurserError, quoteNumbers } from "@purser/core";
import { rewriteResponse } from "@purser/core/rewrite-response";
import { withoutSecrets } from "../../endpoint.js";
import { partsOf } from "../parts.js";
import { type Attempt, requestFailure } from "./failures.js";
import { type Progress, progressOf } from "./progress.js";

const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const QUOTED_CHARACTERS = 1_000;
/** What a cancel may take; also a send, once its agent has been stopped. */
const PARTING_MS = 10_000;

function limited(): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) throw new Error(`its reply is over the limit of ${MAX_REPLY_BYTES} bytes`);
      stream.enqueue(chunk);
    },
  });
}

/** A remote agent's address and credentials. Only its card is kept between requests, and no socket. */
export class Connection {
  readonly label: string;
  private readonly cardUrl: URL;
  private card: AgentCard | undefined;

  constructor(
    role: string,
    url: string,
    private readonly headers: Record<string, string>,
  ) {
    this.cardUrl = new URL(url);
    const path = this.cardUrl.pathname.replace(/\/+$/, "");
    this.cardUrl.pathname = path.endsWith(".json") ? path : `${path}/${AGENT_CARD_PATH}`;
    this.label = `The A2A agent "${role}" at ${this.cardUrl.origin}`;
  }

  async send(messageId: string, input: unknown, isUnsafe: boolean, stop: AbortSignal): Promise<Progress> {
    const request = SendMessageRequest.fromJSON({ configuration: { returnImmediately: true, historyLength: 0 } });
    request.message = { ...Message.fromJSON({ messageId, role: Role.ROLE_USER }), parts: partsOf(input) };
    // Hanging up at a stop would leave a task running whose id nobody has.
    const patience = new AbortController();
    stop.addEventListener("abort", () => setTimeout(() => patience.abort(), PARTING_MS).unref());
    const progress = await this.request(patience.signal, isUnsafe, (client) => {
      stop.throwIfAborted();
      return client.sendMessage(request);
    });
    if (!hasAgentEnded(stop) || progress.state !== "working") return progress;
    // Its report would leave this to another worker, but not if the run has been deleted.
    return this.cancel(progress.taskId as string).catch(() => progress);
  }

  get(id: string, signal: AbortSignal): Promise<Progress> {
    return this.request(signal, false, (client) => client.getTask(GetTaskRequest.fromJSON({ id, historyLength: 0 })));
  }

  cancel(id: string): Promise<Progress> {
    const request = CancelTaskRequest.fromJSON({ id });
    return this.request(AbortSignal.timeout(PARTING_MS), false, (client) => client.cancelTask(request));
  }

  private readonly quote = (text: string): string =>
    withoutSecrets(Object.values(this.headers), text).replace(/\s+/g, " ").slice(0, QUOTED_CHARACTERS);

  private async request(
    signal: AbortSignal,
    isUnsafe: boolean,
    make: (client: Client) => Promise<Message | Task>,
  ): Promise<Progress> {
    const attempt: Attempt = { label: this.label, quote: this.quote, status: 0, isUnsafe: false };
    const fetchImpl: typeof fetch = async (url, init) => {
      const headers = new Headers(init?.headers);
      for (const [name, value] of Object.entries(this.headers)) headers.set(name, value);
      // A redirect would take the headers with it.
      const response = await fetch(url, { ...init, headers, signal, redirect: "manual" });
      attempt.status = response.status;
      const bounded = new Response(response.body?.pipeThrough(limited()), response);
      // The task has been done, so a number that the client would round is kept as a string.
      return rewriteResponse(bounded, (json) => quoteNumbers(json, { under: ["data"] }));
    };
    try {
      const card = this.card ?? (await this.readCard(fetchImpl));
      this.card = card;
      const transports = [new JsonRpcTransportFactory({ fetchImpl }), new RestTransportFactory({ fetchImpl })];
      const client = await new ClientFactory({ transports }).createFromAgentCard(card);
      Object.assign(attempt, { status: 0, isUnsafe });
      return progressOf(await make(client), this.quote);
    } catch (error) {
      // The agent may have moved.
      this.card = undefined;
      throw error instanceof PurserError ? error : requestFailure(error, attempt);
    }
  }

  /** The card, with only the first of its addresses that may be used. Of several with one binding, the SDK takes the last. */
  private async readCard(fetchImpl: typeof fetch): Promise<AgentCard> {
    const { href, origin } = this.cardUrl;
    const card = await new DefaultAgentCardResolver({ fetchImpl }).resolve(href, href);
    const spoken = AgentCard.fromJSON({ supportedInterfaces: card.supportedInterfaces }).supportedInterfaces.filter(
      ({ protocolBinding, protocolVersion, url }) =>
        ["JSONRPC", "HTTP+JSON"].includes(protocolBinding) &&
        `${protocolVersion}.`.startsWith(`${A2A_PROTOCOL_VERSION}.`) &&
        URL.canParse(url),
    );
    const first = spoken.find(({ url }) => new URL(url).origin === origin);
    if (first) return AgentCard.fromJSON({ supportedInterfaces: [first] });
    const problem = spoken[0]
      ? `points to another origin, ${this.quote(new URL(spoken[0].url).origin)}. Nothing is sent there: correct the card, or if you trust that origin, use it in \`url\``
      : "offers neither JSONRPC nor HTTP+JSON in A2A 1.0. Check `url`, or have the agent upgraded";
    throw new PurserError("a2a_unavailable", `${this.label} has a card that ${problem}.`);
  }
}
