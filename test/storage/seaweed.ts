import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsClient } from "aws4fetch";

export const WEED = process.env.PURSER_TEST_SEAWEEDFS;

const [accessKeyId, secretAccessKey] = ["test-key", "test-secret"];

/** Free ports below those that the system hands out, since any connection could take one of those before the server binds it. */
async function quietPorts(count: number): Promise<number[]> {
  const ports = new Set<number>();
  for (let tries = 0; ports.size < count; tries++) {
    if (tries === 100) throw new Error("Found no free ports for SeaweedFS.");
    const port = randomInt(20_000, 30_000);
    const server = createServer().listen(port, "127.0.0.1");
    await once(server, "listening").then(
      () => once(server.close(), "close").then(() => ports.add(port)),
      () => {},
    );
  }
  return [...ports];
}

/** A real S3 server on loopback, which refuses any request that is not signed with its one key. It has the bucket `purser`. */
export async function startSeaweed() {
  const dir = mkdtempSync(join(tmpdir(), "weed-"));
  const credentials = [{ accessKey: accessKeyId, secretKey: secretAccessKey }];
  const identities = [{ name: "test", credentials, actions: ["Admin", "Read", "Write", "List"] }];
  writeFileSync(join(dir, "s3.json"), JSON.stringify({ identities }));
  const ports = await quietPorts(8);
  const flags = [
    ...["s3", "master", "volume", "filer"].flatMap((part, at) => [
      `-${part}.port=${ports[at]}`,
      `-${part}.port.grpc=${ports[at + 4]}`,
    ]),
    ...["s3", "filer"].map((part) => `-${part}.localSocket=${join(dir, `${part}.sock`)}`),
    ...["-s3", `-s3.config=${join(dir, "s3.json")}`, "-s3.port.iceberg=0", "-s3.ip.bind=127.0.0.1", `-dir=${dir}`],
    ...["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"],
    ...["-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0"],
  ];
  const child = spawn(WEED, ["server", ...flags], {
    cwd: dir,
    stdio: ["ignore", "ignore", "pipe"],
    env: { HOME: dir, TMPDIR: dir },
  });
  const exited = once(child, "close");
  let said = "";
  child.stderr.on("data", (chunk) => {
    said = (said + chunk).slice(-2_000);
  });
  async function stop() {
    child.kill("SIGKILL");
    await exited;
    rmSync(dir, { recursive: true, force: true });
  }

  const url = `http://127.0.0.1:${ports[0]}`;
  const client = new AwsClient({ accessKeyId, secretAccessKey, service: "s3", region: "us-east-1", retries: 0 });
  const put = (path, body) =>
    client.fetch(`${url}/${path}`, { method: "PUT", body, signal: AbortSignal.timeout(10_000) }).catch(() => undefined);
  for (const deadline = Date.now() + 50_000; !((await put("purser")) && (await put("purser/up", "up"))?.ok); ) {
    if (Date.now() > deadline || child.exitCode !== null) {
      await stop();
      throw new Error(`SeaweedFS did not start:\n${said}`);
    }
    await sleep(100);
  }
  return {
    url,
    stop,
    env: { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_ENDPOINT_URL: url },
    /** Up to 1,000 of the keys that begin so. */
    async keys(prefix: string): Promise<string[]> {
      const listed = await client.fetch(`${url}/purser?list-type=2&prefix=${prefix}`);
      if (!listed.ok) throw new Error(`SeaweedFS answered a list with ${listed.status}.`);
      return [...(await listed.text()).matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key);
    },
  };
}
