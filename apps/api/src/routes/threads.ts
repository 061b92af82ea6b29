import { viewThread } from "@purser/client";
import { labelSchema } from "@purser/core";
import { threadKey } from "@purser/store/run/threads";
import { z } from "zod";
import { pageQuery, pageSchema, takePage } from "../paging.js";
import { route } from "../route.js";
import { STORED_FILES, tenantField, tenantQuery } from "../schemas.js";

const message = z
  .object({
    id: z.string().describe("It does not change. A start can name it as `after`."),
    runId: z.string().optional().describe("Of the run that added it."),
    role: z.enum(["user", "assistant", "tool"]),
    content: z
      .union([z.string(), z.array(z.unknown())])
      .describe(`Text, or parts that each have a \`type\`. ${STORED_FILES}`),
  })
  .meta({ id: "Message" });

const thread = { path: "/threads/{name}", about: "tenant", params: z.object({ name: labelSchema }) } as const;

export const threadRoutes = [
  route({
    ...thread,
    name: "getThread",
    method: "GET",
    summary: "A thread's messages, oldest first; none if it was never used",
    scope: "read",
    query: pageQuery.extend({ tenant: tenantField }),
    readsPages: true,
    reply: pageSchema(message).extend({
      liveRun: z
        .string()
        .nullable()
        .describe("The id of the run whose turn it is. Null if all of its runs have ended."),
    }),
    async handle({ store, tenant, params, query }) {
      const { messages, liveRun = null } = await viewThread(store, threadKey(params.name, tenant));
      return { ...(await takePage(messages.slice(Number(query.after ?? 0)), query)), liveRun };
    },
  }),
  route({
    ...thread,
    name: "deleteThread",
    method: "DELETE",
    summary: "Delete a thread's messages and what memories hold for it, unless it has a run that has not ended",
    scope: "run",
    query: tenantQuery,
    reply: { media: {}, noContent: "It is gone, or never was." },
    async handle({ http, client, tenant, params }) {
      await client.thread(params.name, { tenant }).delete();
      return http.body(null, 204);
    },
  }),
];
