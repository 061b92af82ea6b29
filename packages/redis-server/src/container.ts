import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { launch, type RunningRedis, type ServerProcess, tethered } from "./process.js";

export const REDIS_IMAGE = "redis:7.4-alpine";

// Any user of the machine can reach the port, and can read a command's arguments, so the password goes by a variable.
const WITH_PASSWORD =
  'umask 077; file=$(mktemp); echo "requirepass $PURSER_REDIS_PASSWORD" > "$file"; exec redis-server "$file" "$@"';

const run = promisify(execFile);

/** Runs Redis in a container, on a free loopback port. `--interactive` carries the tether into it. */
export async function startContainer(
  name: string,
  serverArgs: string[],
  dockerArgs: string[] = [],
): Promise<RunningRedis & ServerProcess> {
  // A container left by a crash holds the name, and may have the same files open.
  await run("docker", ["rm", "--force", name]).catch(() => undefined);
  const password = randomBytes(24).toString("hex");
  const server = await launch(
    [
      ...["docker", "run", "--rm", "--interactive", "--name", name, "--publish", "127.0.0.1::6379", ...dockerArgs],
      ...["--env", "PURSER_REDIS_PASSWORD", REDIS_IMAGE],
      ...tethered(["/bin/sh", "-c", WITH_PASSWORD, "redis", ...serverArgs], "TERM"),
    ],
    { PURSER_REDIS_PASSWORD: password },
  );
  try {
    const { stdout } = await run("docker", ["port", name, "6379/tcp"]);
    return { ...server, url: `redis://:${password}@${stdout.trim()}` };
  } catch (error) {
    await server.stop();
    throw error;
  }
}
