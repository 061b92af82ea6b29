import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, PurserError } from "@purser/core";
import type { Logger } from "@purser/core/log";

interface Page {
  status?: number;
  type?: string;
  text: string;
}

type Pages = Record<`/${string}`, () => Promise<Page>>;

/** Serves a few pages of text, by path. The server does not keep the process alive. */
export async function listen(host: string, port: number, log: Logger, pages: Pages): Promise<AddressInfo> {
  async function answer({ url = "" }: IncomingMessage): Promise<Page> {
    const page = Object.entries(pages).find(([path]) => path === url.split("?")[0])?.[1];
    if (!page) return { status: 404, text: `This port serves ${Object.keys(pages).join(", ")}.\n` };
    return page().catch((error) => {
      log.error({ err: error }, "a monitoring request failed");
      return { status: 500, text: "See this process's log.\n" };
    });
  }

  const server = createServer(async (request, response) => {
    const { status = 200, type = "text/plain; charset=utf-8", text } = await answer(request);
    response.writeHead(status, { "content-type": type }).end(text);
  });
  // Given no host, Node binds every address, even on a kernel that has no IPv6 and so no `::`.
  await once(server.listen(port, host === "::" ? undefined : host).unref(), "listening").catch((error) => {
    throw new PurserError(
      "invalid_option",
      `Cannot serve metrics (${messageOf(error)}). Give each process a free --metrics-port, and a --metrics-host of this machine.`,
    );
  });
  return server.address() as AddressInfo;
}
