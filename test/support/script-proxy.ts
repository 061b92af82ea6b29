import { type RedisProxy, startProxy } from "./proxy.js";

/** One of Purser's scripts, which Redis has run. */
export interface Script {
  /** Its shard's. */
  prefix?: string;
  /** Its transitions' names and arguments. A claim counts only if it took a turn. */
  transitions: { name: string; args: string }[];
}

export interface ScriptProxy extends RedisProxy {
  /** Asked about each script. To lose its reply, the proxy closes the connection. */
  losesReply(script: Script): boolean;
}

const TRANSITION = /\r\n([a-zA-Z]+)\r\n\$\d+\r\n(\{.*)\r\n/g;
/** A whole argument, since the script's own source has an example of one. */
const PREFIX = /\r\n(purser:\{[^}]+\}:)\r\n/;

/** A process has one script in flight on a connection, so a script's reply is for what was sent since the last. */
export async function startScriptProxy(redisUrl: string, rewrite = (reply: Buffer) => reply): Promise<ScriptProxy> {
  const plain = await startProxy(redisUrl, (client, redis) => {
    let sent = "";
    client.on("data", (chunk) => {
      sent = (sent + chunk.toString("latin1")).slice(-1_000_000);
    });
    redis.on("data", (chunk) => {
      if (chunk.includes('"answers":[')) {
        const transitions = [...sent.matchAll(TRANSITION)].map(([, name, args]) => ({ name, args }));
        if (chunk.includes('"turns":[{')) transitions.push({ name: "claim", args: /"ref":"[^"]+/.exec(chunk)?.[0] });
        const prefix = PREFIX.exec(sent)?.[1];
        sent = "";
        if (proxy.losesReply({ prefix, transitions })) return void client.destroy();
      }
      client.write(rewrite(chunk));
    });
  });
  const proxy: ScriptProxy = Object.assign(plain, { losesReply: () => false });
  return proxy;
}
