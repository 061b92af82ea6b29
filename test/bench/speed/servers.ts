// The peers' packages and servers. All is installed under .tools/peers, and listens on loopback.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { freePort, freePorts } from "../../support/ports.js";

const here = fileURLToPath(new URL(".", import.meta.url));
export const PEERS = join(here, "../../../.tools/peers");
export const programOf = (name) => join(PEERS, "env/bin", name);

export function installPeers() {
  cpSync(here, PEERS, { recursive: true });
  cpSync(join(here, "peers/packages.json"), join(PEERS, "package.json"));
  const run = (program, ...args) => execFileSync(program, args, { cwd: PEERS, stdio: ["ignore", 2, 2] });
  if (!existsSync(join(PEERS, "node_modules"))) run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund");
  if (existsSync(programOf("postgres"))) return;
  const from = ["--override-channels", "--channel", "conda-forge"];
  run("micromamba", "create", "--yes", "--quiet", "--prefix", join(PEERS, "env"), ...from, "nodejs=22", "postgresql");
}

async function serve(folder, program, args, options, isReady) {
  const server = spawn(program, args, { cwd: folder, stdio: "ignore", ...options });
  const exited = once(server, "exit");
  async function stop() {
    server.kill("SIGINT");
    await exited;
    rmSync(folder, { recursive: true });
  }
  for (let tries = 0; tries < 300; tries++, await sleep(100))
    if (await isReady().catch(() => false)) return { stop, pid: server.pid };
  await stop();
  throw new Error(`${program} did not start within 30 s.`);
}

export async function startRestate() {
  const folder = mkdtempSync(join(tmpdir(), "restate-"));
  const [node, admin, ingress] = await freePorts(3);
  const settings = `
    disable-telemetry = true
    default-num-partitions = 1
    listen-mode = "tcp"
    bind-ip = "127.0.0.1"
    advertised-host = "127.0.0.1"
    bind-address = "127.0.0.1:${node}"
    advertised-address = "http://127.0.0.1:${node}/"
    admin = { bind-address = "127.0.0.1:${admin}", disable-web-ui = true }
    ingress = { bind-address = "127.0.0.1:${ingress}" }
    log-filter = "warn"`;
  writeFileSync(join(folder, "restate.toml"), settings);
  const env = { RESTATE_ADMIN: `http://127.0.0.1:${admin}`, RESTATE_INGRESS: `http://127.0.0.1:${ingress}` };
  const program = join(
    PEERS,
    `node_modules/@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`,
  );
  const isReady = async () => (await fetch(`${env.RESTATE_INGRESS}/restate/health`)).ok;
  const { stop, pid } = await serve(folder, program, ["--config-file", "restate.toml"], {}, isReady);
  return { env: { ...env, RESTATE_LOGGING: "ERROR" }, stop, server: [pid] };
}

export async function startPostgres() {
  const [folder, port] = [mkdtempSync(join(tmpdir(), "postgres-")), String(await freePort())];
  // Postgres refuses to run as root.
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) chownSync(folder, user.uid, user.gid);
  execFileSync(
    programOf("initdb"),
    ["--pgdata=.", "--username=bench", "--auth=trust", "--no-locale", "--encoding=UTF8"],
    { cwd: folder, ...user },
  );
  const args = ["-D", ".", "-h", "127.0.0.1", "-p", port, "-k", "", "--shared_buffers=1GB", "--max_wal_size=4GB"];
  const isReady = async () => execFileSync(programOf("pg_isready"), ["--host=127.0.0.1", `--port=${port}`]);
  const { stop } = await serve(folder, programOf("postgres"), args, user, isReady);
  return { env: { POSTGRES_URL: `postgres://bench@127.0.0.1:${port}/postgres` }, stop };
}
