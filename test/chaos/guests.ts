// Guests who chat through `chatHandler` all through a round, and then have their tenant erased.
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, PurserError } from "purser";
import { chatHandler } from "purser/ai-sdk";
import { collect } from "../support/eventually.js";
import { type Diary, persist } from "./load.js";
import { OUTAGE_CODES } from "./records.js";

const MESSAGES = 2;
const REST_MS = 1_000;
const MOST_GUESTS = 10_000;

export interface Visit {
  tenant: string;
  /** For each message: the text that the page was streamed, and how its run ended. */
  replies: { shown: string; output: unknown; code?: string }[];
  /** All that the tenant had when it was erased. The last was still live. */
  runIds: string[];
  /** What could still be read of the tenant: when it had been erased, and again when the round was over. */
  left: string[];
}

/** Posts a message as a page does, again and again until it has read a reply to its end. */
async function say(client: Client, tenant: string, number: number): Promise<{ runId: string; shown: string }> {
  let fault: unknown;
  const onError = (error: unknown) => {
    fault = error;
  };
  const handle = chatHandler({ client, role: "greeter", authorize: () => ({ user: "guest", tenant }), onError });
  const messages = [{ id: `m${number}`, role: "user", parts: [{ type: "text", text: `${tenant}/${number}` }] }];
  const response = await handle(
    new Request("http://localhost/chat", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ id: "chat", messages }),
    }),
  );
  const text = await response.text();
  if (fault) throw fault;
  if (!response.ok) throw new Error(`The chat of ${tenant} answered ${response.status}: ${text}`);
  const chunks = [...text.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));
  // A model call was tried again, and the page is told to read the reply afresh.
  if (chunks.some(({ transient }) => transient)) return say(client, tenant, number);
  const shown = chunks.flatMap(({ type, delta }) => (type === "text-delta" ? delta : [])).join("");
  return { runId: chunks[0].messageId, shown };
}

export async function leftOf(client: Client, tenant: string, runIds: string[]): Promise<string[]> {
  const stillThere = (id: string) =>
    client
      .run(id)
      .status()
      .then(
        () => [`the run ${id}`],
        (error) => (error instanceof PurserError && error.code === "unknown_run" ? [] : Promise.reject(error)),
      );
  return [
    ...(await Promise.all(runIds.map(stillThere))).flat(),
    ...(await collect(client.runs({ tenant }))).map(({ runId }) => `${runId} in its list of runs`),
    ...(await collect(client.threads({ tenant }))).map(() => "a thread"),
    ...(await client.memory("notes", { tenant }).list()).map(({ key }) => `the memory ${key}`),
  ];
}

/** Has one guest after another come, until `isOver`. */
export async function receiveGuests(
  client: Client,
  diary: Diary,
  isOver: Promise<unknown>,
  giveUp: AbortSignal,
): Promise<Visit[]> {
  const insist = <Value>(attempt: () => Promise<Value>) => persist(diary, giveUp, attempt);
  const visits: Visit[] = [];
  for (let isLast = false; !isLast && visits.length < MOST_GUESTS; ) {
    const [tenant, replies, runIds] = [`guest-${visits.length}`, [], []];
    for (let number = 0; number < MESSAGES; number++) {
      const { runId, shown } = await insist(() => say(client, tenant, number));
      const { output, error } = await insist(() => client.run(runId).result({ signal: giveUp }));
      replies.push({ shown, output, code: error?.code });
      runIds.push(runId);
    }
    runIds.push((await insist(() => client.start("lingerer", null, { tenant, idempotencyKey: "last" }))).id);
    await insist(() => client.tenant(tenant).erase());
    visits.push({ tenant, replies, runIds, left: await insist(() => leftOf(client, tenant, runIds)) });
    isLast = await Promise.race([isOver.then(() => true), sleep(REST_MS, false)]);
  }
  for (const { tenant, runIds, left } of visits) left.push(...(await insist(() => leftOf(client, tenant, runIds))));
  return visits;
}

export function* badVisits(visits: Visit[]): Generator<string> {
  for (const { tenant, replies, left } of visits) {
    for (const { shown, output, code } of replies) {
      if (code && !OUTAGE_CODES.includes(code)) yield `${tenant} had a run end with ${code}`;
      if (!code && shown !== output) yield `${tenant} was shown "${shown}", and the answer is "${output}"`;
    }
    for (const thing of left) yield `${tenant} was erased, and still has ${thing}`;
  }
  const replies = visits.flatMap((visit) => visit.replies);
  if (replies.filter(({ code }) => code).length > replies.length / 2) yield "Most requests failed";
}
