import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { defineAgent } from "purser";
import { sandbox } from "purser/sandbox";
import { expect, onTestFinished } from "vitest";
import { eventually } from "../support/eventually.js";
import { freePort } from "../support/ports.js";
import { Rig, test } from "../support/rig.js";
import { outputOf } from "../support/team.js";
import { FLEET, failureOf, needsSandbox, play, scripted, sleeper } from "./helpers.js";

needsSandbox();

/** The suite's Redis is on a Unix socket. */
const testOnTcp = test.extend<{ rig: Rig }>({
  rig: async ({ onTestFinished }, use) => {
    const port = String(await freePort());
    onTestFinished((await startThrowawayRedis({ args: ["--bind", "127.0.0.1", "--port", port] })).stop);
    const rig = await Rig.open(`redis://127.0.0.1:${port}?durability=off`);
    await use(rig);
    await rig.close();
  },
});

/** Anyone may read it, so that only the sandbox can hide it. */
function folder(parent = tmpdir()) {
  const path = mkdtempSync(`${parent}/purser-sandbox-`);
  chmodSync(path, 0o755);
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

async function mockServer(answer: string) {
  const mock = { host: "", requests: 0 };
  const server = createServer((_, response) => response.end(`${answer} ${++mock.requests}`));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return Object.assign(mock, { host: `127.0.0.1:${(server.address() as { port: number }).port}` });
}

/** Prints the proxy's status line and, if it lets the connection through, the last line of the answer. */
const through = (host: string, request = String.raw`GET / HTTP/1.0\r\n\r\n`) => String.raw`
  login=${"$"}{HTTP_PROXY#http://}; login=$(printf %b "$(sed 's/@.*//; s/%/\\x/g' <<<"$login")" | base64 -w0)
  exec 7<>/dev/tcp/127.0.0.1/3128
  printf 'CONNECT ${host} HTTP/1.1\r\nProxy-Authorization: Basic %s\r\n\r\n' "$login" >&7
  read -r _ status _ <&7; echo $status
  [ $status != 200 ] || { printf '${request}' >&7; timeout 5 tail -n1 <&7; echo; }`;
const directly = (host: string) => `(echo PING >/dev/tcp/${host.replace(":", "/")}) 2>/dev/null || echo refused`;

test("a command sees nothing of its worker's environment, home or project", async ({ rig }) => {
  // Not in /tmp, which the command's own would cover.
  const home = folder("/var/tmp");
  writeFileSync(`${home}/secret`, "planted-in-home");
  await rig.worker(FLEET, { env: { HOME: home, PLANTED: "planted-in-env" } });
  const command = `env; cat /proc/*/environ /proc/*/cmdline ${home}/secret ~/secret /proc/*/root${home}/secret ${fileURLToPath(FLEET)}`;
  const view =
    "ls /etc/ssl/certs >/dev/null; ls -A /tmp; ls /proc/self/fd | xargs; id -un; grep CapEff /proc/self/status; echo out >/dev/stdout";
  const steps = [command, view, "ls -A /"].map((one) => ["run_command", { command: one }]);
  const [seen, own, root] = (await outputOf(rig.client.start("offline", steps))) as { output: string }[];

  expect(seen?.output).toContain("HOME=/tmp\n");
  expect(seen?.output).not.toMatch(/planted-in|REDIS_URL|defineFleet/);
  expect(root?.output).toMatch(/^((s?bin|lib\w*|dev|etc|proc|run|tmp|usr|workspace)\n)+$/);
  expect(own).toEqual({ exitCode: 0, output: "0 1 2 3\nagent\nCapEff:\t0000000000000000\nout\n" });
});

test("only the workspace and /tmp can be written, and no memory can be put out of sight", async ({ rig }) => {
  const writable =
    "for d in / /dev /etc /run /usr/bin /proc /dev/shm /tmp /workspace; do touch $d/x 2>/dev/null && echo $d; done";
  const hidden = "unshare -Ur true 2>/dev/null || echo no namespace; ipcmk -M 4096 2>/dev/null || echo no segment";
  const { output } = await play(rig, {}, (sh) => sh(`${writable}; ${hidden}`));
  expect(output).toBe("/dev/shm\n/tmp\n/workspace\nno namespace\nno segment\n");
});

test("readPaths and env are shown, to be read only, and without the worker's home", async ({ rig }) => {
  const shown = `${folder()}/shown`;
  mkdirSync(`${shown}/home`, { recursive: true });
  writeFileSync(`${shown}/tool`, "a tool\n");
  writeFileSync(`${shown}/home/secret`, "planted");
  const { HOME } = process.env;
  process.env.HOME = `${shown}/home`;
  onTestFinished(() => void Object.assign(process.env, { HOME }));
  const options = { readPaths: [shown], env: { GREETING: "it's $(here)" } };
  const result = await play(rig, options, (sh) =>
    sh(`cd ${shown}; cat tool; ls home; echo "$GREETING"; touch x home/x`),
  );
  expect(result).toEqual({
    exitCode: 1,
    output: expect.stringMatching(/^a tool\nit's \$\(here\)\n(touch: .*Read-only file system\n){2}$/),
  });
});

testOnTcp("with no hosts listed, a command reaches neither Redis nor a server", async ({ rig }) => {
  const mock = await mockServer("hello");
  const { output } = await play(rig, {}, (sh) => sh([new URL(rig.nodeUrl).host, mock.host].map(directly).join("\n")));
  expect(output).toBe("refused\nrefused\n");
  expect(mock.requests).toBe(0);
});

testOnTcp("two policies in one worker each reach their own host, and neither reaches Redis", async ({ rig }) => {
  const [one, other] = await Promise.all([mockServer("one"), mockServer("other")]);
  const redis = new URL(rig.nodeUrl).host;
  const command = [through(one.host), through(other.host), through(redis, String.raw`QUIT\r\n`), directly(redis)];
  const agent = (role: string, host: string) => scripted(role, { allowHosts: [host] }, (sh) => sh(command.join("\n")));
  await rig.localWorker([agent("first", one.host), agent("second", other.host)]);

  expect(await Promise.all(["first", "second"].map((role) => outputOf(rig.client.start(role, null))))).toEqual([
    { exitCode: 0, output: "200\none 1\n403\n403\nrefused\n" },
    { exitCode: 0, output: "403\n200\nother 1\n403\nrefused\n" },
  ]);
  expect([one.requests, other.requests]).toEqual([1, 1]);
});

test("two policies in one agent stay apart, on one workspace", async ({ rig }) => {
  const mock = await mockServer("hello");
  const wide = sandbox({ allowHosts: [mock.host], env: { TOKEN: "planted" }, workspaceMb: 1 });
  const [fetch, own] = [{ ...wide.runCommand, name: "fetch" }, sandbox()];
  const command = 'echo "[$TOKEN$HTTP_PROXY]"; cat fetched; head -c 2M /dev/zero >big';
  const agent = defineAgent({
    role: "agent",
    tools: [fetch, ...own.tools],
    async run(ctx) {
      await ctx.call(fetch, { command: `{ ${through(mock.host)}; } >fetched` });
      const waited = await ctx.call(own.runCommand, { command });
      const { id } = await ctx.call(own.runCommand, { command, background: true });
      const page = await ctx.call(own.readOutput, { id: id as string, wait: true });
      return [waited.output, page.output, (await ctx.call(own.readFile, { path: "big", artifact: true })).bytes];
    },
  });
  await rig.localWorker([agent]);
  const seen = "[]\n200\nhello 1\n";
  expect(await outputOf(rig.client.start("agent", null))).toEqual([seen, seen, 2 * 2 ** 20]);
});

test("two runs at once have their own temporary files, workspaces and processes", async ({ rig }) => {
  const { command, count } = sleeper();
  await rig.localWorker([
    scripted("writer", {}, (sh) => sh(`touch /tmp/mine /dev/shm/mine mine; ${command}`)),
    scripted("reader", {}, (sh) => sh("find /tmp /dev/shm . -mindepth 1; cat /proc/*/cmdline | grep -c 'sleepe[r]-'")),
  ]);
  const writer = await rig.client.start("writer", null);
  await eventually(count).toBe(1);
  expect(await outputOf(rig.client.start("reader", null))).toMatchObject({ output: "0\n" });
  await writer.cancel();
  await eventually(count).toBe(0);
});

test("a machine that lacks something runs nothing, and says what", async ({ rig }) => {
  const failure = await play(rig, { readPaths: ["/no/such/folder"] }, (sh) => failureOf(sh("echo ran")));
  expect(failure).toMatch(/^sandbox_unavailable: No command was run.*"\/no\/such\/folder"/);
});
